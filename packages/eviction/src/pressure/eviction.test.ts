import { seconds, testHost } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { imageGc } from '../images/image-gc';
import { CRITICAL, Mi, podNamed, testNode } from '../node.test-kit';
import { eviction } from './eviction';

const pressures = ({ host }) =>
  host.nodeReport.get().conditions.flatMap(({ type, status }) => (status === 'True' ? type : []));

/** Evicted pods go on running until the test finishes them. */
function withSlowStops({ host }) {
  const stops = [];
  const { evictPod } = host;
  host.evictPod = (uid, why) =>
    new Promise((resolve) =>
      stops.push({ uid, graceSeconds: why.graceSeconds, finish: () => resolve(evictPod(uid, why)) }),
    );
  return stops;
}

describe('memory pressure', () => {
  it('is noticed within a second, and costs only as many pods as it takes', async () => {
    const node = testNode();
    for (const size of [100, 300, 200]) node.add(podNamed(`uses-${size}`), { memory: size });
    await node.start(eviction());
    await node.clock.advance(seconds(60));
    expect([node.host.nodeReport.get().conditions.length, pressures(node)]).toEqual([3, []]);
    expect(node.machine.summaries).toEqual([]);
    expect(node.machine.memoryReads).toBeLessThan(70);

    node.machine.otherMemory = 7700;
    await node.clock.advance(seconds(1));
    expect([pressures(node), node.evicted()[0]]).toEqual([['MemoryPressure'], 'uses-300']);
    await node.clock.advance(seconds(290));
    expect([pressures(node), node.evicted()]).toEqual([['MemoryPressure'], ['uses-300', 'uses-200']]);
    expect(node.host.events.slice(0, 2).map(({ reason }) => reason)).toEqual(['Evicted', 'ChosenForEviction']);
    expect(node.host.nodeEvents).toMatchObject([
      { reason: 'EvictionThresholdMet', message: 'Attempting to reclaim memory' },
    ]);
    await node.clock.advance(seconds(20));
    expect(pressures(node)).toEqual([]);
  });

  it('is noticed in a tenth of that when the margin is small, even while the disk does not answer', async () => {
    const node = testNode();
    node.add(podNamed('a'), { memory: 7800 });
    await node.start(eviction());
    node.stats.fileSystems = () => new Promise(() => {});
    await node.clock.advance(seconds(15));
    node.machine.otherMemory = 150;
    await node.clock.advance(100);
    expect(node.evicted()).toEqual(['a']);
  });

  it('waits for an evicted pod to stop, but not for ever', async () => {
    const node = testNode();
    const stops = withSlowStops(node);
    node.add(podNamed('stuck'), { memory: 7000 });
    node.add(podNamed('next'), { memory: 950 });
    await node.start(eviction());
    await node.clock.advance(seconds(32));
    expect(stops.map(({ uid }) => uid)).toEqual(['stuck']);
    await node.clock.advance(seconds(2));
    expect(stops.map(({ uid }) => uid)).toEqual(['stuck', 'next']);
  });

  it('does not choose again a pod that still shows as running after its eviction', async () => {
    const node = testNode();
    node.host.evictPod = async () => {};
    node.add(podNamed('a'), { memory: 7950 });
    await node.start(eviction());
    await node.clock.advance(seconds(10));
    expect(node.host.events.filter(({ reason }) => reason === 'Evicted')).toHaveLength(1);
  });

  it('cuts a soft eviction short when it reaches the hard threshold', async () => {
    const node = testNode();
    const stops = withSlowStops(node);
    node.add(podNamed('a'), { memory: 7500 });
    const soft = { soft: { 'memory.available': '1Gi' }, softGracePeriodMs: { 'memory.available': 1000 } };
    await node.start(eviction({ ...soft, maxPodGraceSeconds: 25 }));
    await node.clock.advance(seconds(5));
    node.machine.otherMemory = 450;
    await node.clock.advance(seconds(1));
    expect(stops).toMatchObject([
      { uid: 'a', graceSeconds: 25 },
      { uid: 'a', graceSeconds: 1 },
    ]);
  });
});

describe('disk pressure', () => {
  it('takes dead containers and unused images first, and no more of them than it needs', async () => {
    const node = testNode({ images: ['one', 'two'].map((id) => ({ id, names: [`${id}:1`], sizeBytes: 100 * Mi })) });
    node.add(podNamed('runs'), { logs: 10 });
    node.add(podNamed('ended'), {}, { stage: 'finished' });
    await node.createContainer(podNamed('runs'), { hasExited: true });
    await node.createContainer(podNamed('ended'), { hasExited: true });
    await node.start(imageGc({ highThresholdPercent: 100, minimumAgeMs: 0 }), eviction());
    node.machine.otherDisk = 700;
    await node.clock.advance(seconds(30));
    expect([node.evicted(), await node.imageIds(), pressures(node)]).toEqual([[], ['two'], ['DiskPressure']]);
    expect([node.containers('runs').length, node.containers('ended').length]).toEqual([1, 0]);
  });

  it('then evicts, and removes the containers of that pod', async () => {
    const node = testNode();
    node.add(podNamed('calm'), { logs: 10 });
    node.add(podNamed('filler'), { layer: 900 });
    await node.createContainer(podNamed('filler'), { hasExited: true });
    await node.start(eviction());
    await node.clock.advance(seconds(60));
    expect([node.evicted(), node.containers()]).toEqual([['filler'], []]);
  });

  it('evicts no second pod on the figure that evicted the first', async () => {
    const node = testNode();
    for (const name of ['a', 'b']) node.add(podNamed(name), { layer: 450 });
    const { evictPod } = node.host;
    node.host.evictPod = async (uid, why) => {
      const last = await node.stats.fileSystems();
      node.stats.fileSystems = async () => last;
      await evictPod(uid, why);
    };
    await node.start(eviction());
    await node.clock.advance(seconds(60));
    expect(node.evicted()).toEqual(['a']);
  });
});

describe('admission', () => {
  const tolerations = [{ key: 'node.kubernetes.io/memory-pressure', operator: 'Exists' }];
  const pods = [
    { pod: podNamed('best-effort') },
    { pod: podNamed('tolerant', { tolerations }) },
    { pod: podNamed('burstable', { requests: { cpu: 1 } }) },
    { pod: podNamed('critical', { priority: CRITICAL }) },
    { pod: podNamed('static'), source: 'file' },
  ];

  it.each([
    [{}, [], undefined],
    [{ otherMemory: 7999 }, ['best-effort'], '[MemoryPressure]'],
    [{ otherMemory: 7999, otherDisk: 999 }, ['best-effort', 'tolerant', 'burstable'], '[MemoryPressure DiskPressure]'],
  ])('with %j rejects %j from the start', async (use, rejected, conditions) => {
    const node = testNode();
    const plugin = eviction();
    Object.assign(node.machine, use);
    await node.start(plugin);
    expect(pods.filter((context) => plugin.reject(context)).map(({ pod }) => pod.metadata.name)).toEqual(rejected);
    expect(plugin.reject(pods[0])).toEqual(
      conditions && { reason: 'Evicted', message: `The node had condition: ${conditions}. ` },
    );
  });
});

it.each([
  ['the capability', () => testNode({ capabilities: { stats: false } }).host, /does not measure/],
  ['the stats plugin', testHost, /needs the stats plugin/],
])('is off, with one notice, without %s', async (_, makeHost, notice) => {
  const host = makeHost();
  await eviction().start(host);
  expect(host.logged).toMatchObject([{ level: 'info', message: expect.stringMatching(notice) }]);
  expect([host.nodeReport.get().conditions, host.clock.pendingTimers()]).toEqual([[], 0]);
});

it('leaves no timer when the agent stops', async () => {
  const node = testNode();
  const plugin = eviction();
  await node.start(plugin);
  await node.clock.advance(seconds(15));
  node.host.stop();
  await plugin.stop();
  expect(node.clock.pendingTimers()).toBe(0);
});
