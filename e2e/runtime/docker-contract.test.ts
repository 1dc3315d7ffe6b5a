import { dockerRuntime } from '@podwright/runtime-docker';
import { runtimeContract } from '@podwright/testing';
import { afterAll, describe, it } from 'vitest';

describe.concurrent('the Docker runtime', () => {
  const [first, second] = [1, 2].map(() => dockerRuntime({ pauseImage: 'lab.test/pause:1' }));
  afterAll(() => Promise.all([first.stop(), second.stop()]));
  const fixture = { runtime: first.runtime, successor: second.runtime, image: 'lab.test/busybox:1' };
  for (const { name, run } of runtimeContract(fixture)) it(name, run);
});
