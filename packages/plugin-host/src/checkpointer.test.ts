import { silentLog } from '@podwright/contracts';
import { createManualClock, pod } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createCheckpointer } from './checkpointer';

async function withStoredPod() {
  const saved = [];
  const store = {
    load: async () => [],
    save: async (checkpoint) => void saved.push(checkpoint),
    remove: async () => {},
  };
  const checkpoints = createCheckpointer(store, createManualClock(), silentLog);
  const web = pod({}, { uid: 'web' });
  checkpoints.keep('api', web);
  await checkpoints.section('a').set('web', 1);
  return { checkpoints, saved, web };
}

it('writes a pod again only if it or its source has changed', async () => {
  const { checkpoints, saved, web } = await withStoredPod();
  for (const source of ['api', 'file']) {
    checkpoints.keep(source, structuredClone(web));
    await checkpoints.stored('web');
  }
  expect(saved.map(({ source }) => source)).toEqual(['api', 'file']);
});

it('makes one write of the changes that one event leads to', async () => {
  const { checkpoints, saved } = await withStoredPod();
  for (const value of [2, 3, 4]) {
    void checkpoints.section('a').set('web', value);
    await Promise.resolve();
  }
  await checkpoints.stored('web');
  expect(saved.map(({ sections }) => sections.a)).toEqual([1, 4]);
});
