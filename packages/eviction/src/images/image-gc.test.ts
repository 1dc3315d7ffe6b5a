import { PodwrightError } from '@podwright/contracts';
import { container, seconds } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { Mi, podNamed, testNode } from '../node.test-kit';
import { imageGc } from './image-gc';

const minutes = (count) => seconds(60 * count);
const image = (id, more = {}) => ({ id, names: [`${id}:1`], sizeBytes: 50 * Mi, ...more });
const podOf = (name) => podNamed(name, { containers: [container('app', { image: `${name}:1` })] });
const AT_ONCE = { minimumAgeMs: 0, maximumAgeMs: 1 };

/** The test plays the agent's part in the plugin's step. */
async function startGc(options, nodeOptions) {
  const node = testNode(nodeOptions);
  const plugin = imageGc(options);
  const [step] = plugin.steps;
  await node.start(plugin);
  await node.clock.advance(0);
  async function observePull(pulledImageId) {
    plugin.observe({ type: 'runtime-call', operation: 'pullImage', pulledImageId });
    await node.clock.advance(0);
  }
  return {
    ...node,
    step,
    async use(id) {
      const pod = podOf(id);
      await step.prepare({ pod });
      step.adjustContainer({ pod, container: pod.spec.containers[0], image: { id } });
      await node.clock.advance(seconds(1));
      step.release(id);
    },
    async pull(name) {
      await step.credentials(name, {});
      await observePull((await node.runtime.images.pull(name, {})).id);
    },
    observePull,
    async stop() {
      node.host.stop();
      await plugin.stop();
    },
  };
}

describe('by disk use', () => {
  it('waits for the high threshold, and removes the least recently used down to the low one', async () => {
    const node = await startGc({}, { images: ['recent', 'old', 'never'].map((id) => image(id)) });
    await node.use('old');
    await node.use('recent');
    node.machine.otherDisk = 699;
    await node.clock.advance(minutes(10));
    expect(await node.imageIds()).toHaveLength(3);
    node.machine.otherDisk = 720;
    await node.clock.advance(minutes(5));
    expect([await node.imageIds(), node.host.nodeEvents]).toEqual([['recent'], []]);
  });

  it('spares what is pinned, listed, new, or that a pod or container has, and says that it fell short', async () => {
    const images = [image('pause', { pinned: true }), ...['kept', 'waiting', 'dead', 'unused'].map((id) => image(id))];
    const node = await startGc({ keep: ['kept'] }, { images });
    node.add(podOf('waiting'));
    await node.createContainer(podOf('dead'), { hasExited: true });
    node.machine.otherDisk = 700;
    await node.clock.advance(minutes(1));
    expect(await node.imageIds()).toHaveLength(5);
    await node.clock.advance(minutes(5));
    expect(await node.imageIds()).toEqual(['pause', 'kept', 'waiting', 'dead']);
    expect(node.host.nodeEvents.at(-1)).toMatchObject({
      reason: 'FreeDiskSpaceFailed',
      message: expect.stringContaining('100Mi above 80%'),
    });
  });

  it.each([
    ['invalid-argument', []],
    ['unavailable', ['unused']],
  ])("leaves, if the lookup of one pod's image fails as %s, %j", async (code, left) => {
    const node = await startGc({}, { images: [image('unused')] });
    node.runtime.images.find = () => Promise.reject(new PodwrightError(code, 'no'));
    node.add(podOf('odd'));
    node.machine.otherDisk = 900;
    await node.clock.advance(minutes(6));
    expect(await node.imageIds()).toEqual(left);
  });

  it('removes nothing when the disk cannot be measured', async () => {
    const node = await startGc({ highThresholdPercent: 0, lowThresholdPercent: 0 }, { images: [image('a')] });
    node.stats.fileSystems = async () => ({});
    await node.clock.advance(minutes(10));
    expect(await node.imageIds()).toEqual(['a']);
  });
});

it('counts the maximum age from the last use, across a restart', async () => {
  const images = [image('used'), image('idle')];
  const options = { maximumAgeMs: minutes(60) };
  const first = await startGc(options, { images });
  await first.clock.advance(minutes(41));
  await first.use('used');
  await first.stop();
  const second = await startGc(options, { images, previous: first.host, clock: first.clock });
  await second.clock.advance(minutes(25));
  expect(await second.imageIds()).toEqual(['used']);
  await second.clock.advance(minutes(40));
  expect([await second.imageIds(), second.host.nodeState.get()]).toEqual([[], { images: {} }]);
});

it('goes on past an image that cannot be removed, and is silent about one that another program uses', async () => {
  const node = await startGc(AT_ONCE, { images: ['conflict', 'operation-failed', 'fine'].map((id) => image(id)) });
  const { remove } = node.runtime.images;
  node.runtime.images.remove = async (id) =>
    id === 'fine' ? remove(id) : Promise.reject(new PodwrightError(id, 'no'));
  await node.clock.advance(minutes(1));
  expect(await node.imageIds()).toEqual(['conflict', 'operation-failed']);
  expect(node.host.nodeEvents).toMatchObject([
    { reason: 'ImageGCFailed', message: 'Cannot remove image operation-failed:1: no' },
  ]);
});

describe('between a pull and its container', () => {
  it('keeps the image for as long as the pod waits, even once its tag has moved', async () => {
    const images = [image('slow'), image('moved', { names: [] })];
    const node = await startGc(AT_ONCE, { images });
    const pod = podOf('slow');
    await node.step.prepare({ pod });
    node.step.adjustContainer({ pod, container: pod.spec.containers[0], image: { id: 'moved' } });
    await node.clock.advance(minutes(60));
    expect(await node.imageIds()).toEqual(['slow', 'moved']);
    node.step.release('slow');
    await node.clock.advance(minutes(5));
    expect(await node.imageIds()).toEqual([]);
  });

  it('has a pod that comes during a collection wait for the removal under way, and keeps its image from the next', async () => {
    const node = await startGc(AT_ONCE, { images: [image('first'), image('second')] });
    const { remove } = node.runtime.images;
    node.runtime.images.remove = (id) =>
      new Promise((resolve) => node.clock.after(seconds(5), () => resolve(remove(id))));
    await node.clock.advance(seconds(11));
    let seen;
    void node.step.prepare({ pod: podOf('second') }).then(async () => (seen = await node.imageIds()));
    await node.clock.advance(seconds(60));
    expect([seen, await node.imageIds()]).toEqual([['second'], ['second']]);
  });
});

it('in a shared store removes only what its pulls brought, also after a restart', async () => {
  const shared = { capabilities: { sharedImages: true } };
  const first = await startGc({}, { ...shared, images: [image('theirs')] });
  await first.runtime.images.pull('built-later:1', {});
  for (const name of ['theirs:1', 'built-later:1', 'own:1', 'own:1', 'retagged:1']) await first.pull(name);
  // A plugin's own pull has no call of `credentials` before it.
  await first.runtime.images.pull('unannounced:1', {});
  await first.observePull('memory:unannounced:1');
  const images = await first.runtime.images.list();
  images.at(-2).names.push('my-copy:1');

  const second = await startGc(AT_ONCE, { ...shared, images, previous: first.host, clock: first.clock });
  await second.clock.advance(minutes(1));
  expect(await second.imageIds()).toEqual([
    'theirs',
    'memory:built-later:1',
    'memory:retagged:1',
    'memory:unannounced:1',
  ]);
});

it('is off, with one notice, on a runtime that cannot remove images', async () => {
  const { host, clock } = await startGc({}, { capabilities: { imageRemoval: false } });
  expect([host.logged.length, clock.pendingTimers()]).toEqual([1, 0]);
});

it.each([
  [{ highThresholdPercent: 70 }, /imageGCLowThresholdPercent \(80\) must not be above/],
  [{ maximumAgeMs: seconds(60) }, /must be longer than imageMinimumGCAge/],
])('refuses %j', (options, message) => expect(() => imageGc(options)).toThrow(message));
