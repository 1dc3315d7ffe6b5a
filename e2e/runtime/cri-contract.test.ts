import { criRuntime } from '@podwright/runtime-cri';
import { runtimeContract } from '@podwright/testing';
import { afterAll, describe, it } from 'vitest';

describe.concurrent('the CRI runtime', () => {
  const [first, second] = [1, 2].map(() => criRuntime({ endpoint: process.env.LAB_CRI }));
  const absent = criRuntime({ endpoint: `${process.env.LAB_DIR}/absent.sock` });
  afterAll(() => Promise.all([first.stop(), second.stop(), absent.stop()]));
  const fixture = {
    runtime: first.runtime,
    successor: second.runtime,
    unreachable: absent.runtime,
    image: 'lab.test/busybox:1',
  };
  for (const { name, run } of runtimeContract(fixture)) it(name, run);
});
