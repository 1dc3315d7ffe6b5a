import { runtimeContract } from '@podwright/testing';
import { afterAll, describe, it } from 'vitest';
import { processRuntime } from './index';

describe.concurrent('the process runtime', () => {
  const plugin = processRuntime();
  afterAll(() => plugin.stop());
  for (const { name, run } of runtimeContract({ runtime: plugin.runtime })) it(name, run);
});
