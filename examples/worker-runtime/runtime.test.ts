import { fileURLToPath } from 'node:url';
import { runtimeContract } from '@podwright/testing';
import { describe, it } from 'vitest';
import { createWorkerRuntime } from './runtime.js';

describe.concurrent('the worker-threads runtime', () => {
  const runtime = createWorkerRuntime({ programs: fileURLToPath(new URL('programs', import.meta.url)) });
  const checks = runtimeContract({ runtime, command: (program) => ['act', JSON.stringify(program)] });
  for (const { name, run } of checks) it(name, run);
});
