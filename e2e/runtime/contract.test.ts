import { runtimeContract } from '@podwright/testing';
import { afterAll, describe, it } from 'vitest';
import { backend, IMAGE, LAB } from '../kit';
import { labRuntime } from './runtime.test-kit';

describe.concurrent(`the ${backend} runtime`, () => {
  const plugins = [labRuntime(), labRuntime(), labRuntime({ endpoint: `unix://${LAB}/absent.sock` })];
  afterAll(() => Promise.all(plugins.map((plugin) => plugin.stop())));
  const [runtime, successor, unreachable] = plugins.map((plugin) => plugin.runtime);
  for (const { name, run } of runtimeContract({ runtime, successor, unreachable, image: IMAGE })) it(name, run);
});
