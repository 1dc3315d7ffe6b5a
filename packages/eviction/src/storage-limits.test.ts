import { seconds } from '@podwright/testing';
import { expect, it } from 'vitest';
import { CRITICAL, podNamed, statsOf, testNode } from './node.test-kit';
import { decideStorageEvictions, storageLimits } from './storage-limits';

const limit = (size) => ({ 'ephemeral-storage': size });
const withVolume = (name, emptyDir, more = {}) => podNamed(name, { volumes: [{ name: 'data', emptyDir }], ...more });
const twoContainers = podNamed('a', {
  containers: ['app', 'other'].map((name) => ({ name, resources: { limits: limit('5Mi') } })),
  volumes: [
    { name: 'data', emptyDir: {} },
    { name: 'ram', emptyDir: { medium: 'Memory' } },
  ],
});
const OVER_VOLUME = 'Usage of EmptyDir volume "data" exceeds the limit "4Mi". ';
const OVER_TOTAL = 'Pod ephemeral local storage usage exceeds the total limit of containers 10Mi. ';
const OVER_CONTAINER = 'Container app exceeded its local ephemeral storage limit "5Mi". ';

it.each([
  [withVolume('a', { sizeLimit: '4Mi' }), { volumes: { data: 5 } }, {}, OVER_VOLUME],
  [withVolume('a', { sizeLimit: '4Mi' }), { volumes: { data: 4 } }, {}, undefined],
  [withVolume('a', { sizeLimit: '0' }), { volumes: { data: 5 } }, {}, undefined],
  [withVolume('a', { sizeLimit: '4Mi' }), { volumes: { data: 5 } }, { now: seconds(61) }, undefined],
  [withVolume('a', { sizeLimit: '4Mi' }), {}, {}, undefined],
  [withVolume('a', { sizeLimit: '4Mi' }, { priority: CRITICAL }), { volumes: { data: 5 } }, {}, undefined],
  [twoContainers, { layer: 3, volumes: { data: 8 } }, { isImageFsSeparate: true }, OVER_TOTAL],
  [twoContainers, { layer: 3, volumes: { data: 6, ram: 50 } }, {}, undefined],
  [twoContainers, { layer: 3, logs: 3 }, {}, OVER_CONTAINER],
  [twoContainers, { layer: 3, logs: 3 }, { isImageFsSeparate: true }, undefined],
])('%# evicts a pod only for a fresh figure that is over a limit', (pod, usage, more, message) => {
  const victims = decideStorageEvictions({
    summary: { pods: [statsOf('a', 0, usage)] },
    pods: [{ pod }],
    now: 0,
    ...more,
  });
  expect(victims.map(({ eviction }) => eviction)).toEqual(
    message ? [{ reason: 'Evicted', message, graceSeconds: 1 }] : [],
  );
});

it('measures only the pods that have a limit, and evicts within ten seconds', async () => {
  const node = testNode();
  node.add(podNamed('unlimited'), { layer: 500 });
  await node.start(storageLimits());
  await node.clock.advance(seconds(60));
  expect(node.machine.summaries).toEqual([]);

  node.add(withVolume('over', { sizeLimit: '4Mi' }), { volumes: { data: 8 } });
  node.add(withVolume('under', { sizeLimit: '4Mi' }), { volumes: { data: 2 } });
  await node.clock.advance(seconds(10));
  expect([node.machine.summaries, node.evicted()]).toEqual([[['over', 'under']], ['over']]);
  expect(node.host.events.map(({ message }) => message)).toEqual([
    OVER_VOLUME,
    'Volume data used 8Mi, with a limit of 4Mi.',
  ]);
});

it('honours the limits, unless it is off', async () => {
  const plugin = storageLimits();
  const pod = withVolume('a', { sizeLimit: '4Mi' }, { limits: limit('1Gi') });
  expect(plugin.steps[0].honours(pod).map((path) => path.join('/'))).toEqual([
    'spec/volumes/0/emptyDir/sizeLimit',
    'spec/containers/0/resources/limits/ephemeral-storage',
  ]);
  await testNode({ capabilities: { stats: false } }).start(plugin);
  expect(plugin.steps[0].honours(pod)).toEqual([]);
});
