import { sleep } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, exits, hang, lingers, pod, run, startNode, STUBBORN } from './node.test-kit';

const stubborn = { programs: { app: STUBBORN } };

it('kills a container that outlasts its grace, and publishes the final phase only then', async () => {
  const node = await startNode(pod(), stubborn);
  await node.delete();
  await node.wait(60);
  expect(node.story().slice(1)).toEqual(['0 term app', '30 exit app 137']);
  expect(node.changes(({ phase }) => phase).at(-1)).toBe('30 Failed');
  expect(node.condition('Ready')).toMatchObject({ status: 'False', reason: 'PodFailed' });
  expect(node.said('Killing')).toEqual(['Stopping container app']);
});

it('sends SIGTERM and waits two seconds even for a forced deletion, but runs no hook', async () => {
  const containers = [container('app', { lifecycle: { preStop: run('bye') } })];
  const node = await startNode(pod({ containers }), stubborn);
  await node.delete(0);
  await node.remove();
  await node.wait(5);
  expect(node.story().slice(1)).toEqual(['0 term app', '2 exit app 137']);
});

it('never moves the deadline later', async () => {
  const node = await startNode(pod(), stubborn);
  await node.delete(10);
  await node.wait(5);
  await node.delete(60);
  await node.remove();
  await node.wait(60);
  expect(node.story().slice(1)).toEqual(['0 term app', '10 exit app 137']);
});

it('keeps a finished pod for its source, and leaves nothing of it once it is taken away', async () => {
  const { uid } = pod().metadata;
  const node = await startNode(pod({ restartPolicy: 'Never' }), { programs: { app: exits(0) } });
  await node.wait(60);
  expect(await node.held()).toMatchObject([{ sandboxes: [{ state: 'stopped' }], instances: [{ state: 'exited' }] }]);
  const { version, pod: finished } = node.view();
  await node.delete();
  expect(node.view().version).toBeGreaterThan(version);
  expect(node.status()).toEqual(finished.status);
  expect(node.workers.isGone(uid)).toBe(false);

  await node.remove();
  const left = [await node.held(), await node.setup.list(), node.checkpoints(), node.pods.list()];
  expect(left).toEqual([[], [], [], []]);
  expect(node.workers.isGone(uid)).toBe(true);
});

it('calls a pod finished only once its volumes are released', async () => {
  let refusals = 2;
  const setup = () => ({ release: async () => (refusals-- > 0 ? Promise.reject(new Error('busy')) : undefined) });
  const node = await startNode(pod(), { setup });
  await node.delete();
  expect(node.view().stage).toBe('terminating');
  await node.wait(1);
  expect(node.view()).toMatchObject({ stage: 'finished', at: 0.15 });
});

it('fails a pod at its active deadline, gracefully, whatever its exit code', async () => {
  const node = await startNode(pod({ activeDeadlineSeconds: 100 }), { programs: { app: lingers(3) } });
  await node.wait(10);
  await node.edit(({ spec }) => (spec.activeDeadlineSeconds = 20));
  await node.wait(60);
  expect(node.story().slice(1)).toEqual(['20 term app', '23 exit app 0']);
  const message = 'Pod was active on the node longer than the specified deadline';
  expect(node.status()).toMatchObject({ phase: 'Failed', reason: 'DeadlineExceeded', message });
});

it('stops a pod that someone else has marked as ended', async () => {
  const node = await startNode(pod());
  await node.edit((ended) => (ended.status = { phase: 'Failed' }));
  expect(node.story(/term/)).toEqual(['0 term app']);
  expect(node.view()).toMatchObject({ stage: 'finished', pod: { status: { phase: 'Failed' } } });
});

it('terminates all pods on request, and sooner on a second request', async () => {
  const node = await startNode([pod(), pod({}, { name: 'other' })], stubborn);
  const ended = node.workers.terminateAll().then(node.now);
  await node.wait(5);
  void node.workers.terminateAll({ graceSeconds: 0 });
  await node.put(pod({}, { name: 'late' }));
  await node.wait(60);
  expect(await ended).toBe(7);
  expect(await node.held()).toEqual([]);
});

describe.each(['createSandbox', 'createContainer', 'startContainer'])('a deletion during %s', (method) => {
  it.each([
    ['soon', 1],
    ['long after it was given up', 10],
  ])('leaves nothing behind when the call takes effect %s', async (_, seconds) => {
    const runtime = (real, clock) => ({
      [method]: (...call) =>
        sleep(clock, seconds * 1000).then(() => real[method](...call.with(-1, AbortSignal.any([])))),
    });
    const node = await startNode(pod(), { runtime });
    await node.remove();
    await node.wait(2);
    expect(node.pods.list()).toEqual([]);
    await node.wait(30);
    expect(await node.held()).toEqual([]);
    expect(node.story(/137|kill/)).toEqual([]);
  });
});

it('gives up a call that never returns, and tries again', async () => {
  let calls = 0;
  const runtime = (real) => ({ createSandbox: (...call) => (calls++ === 0 ? hang() : real.createSandbox(...call)) });
  const node = await startNode(pod(), { runtime });
  await node.wait(121);
  expect(node.said('FailedCreatePodSandBox')[0]).toContain('took longer than 120 s');
  expect(node.isReady()).toBe(true);
});

it('uses a sandbox whose creation seemed to fail, and makes no second one', async () => {
  const runtime = (real) => ({
    createSandbox: (...call) => real.createSandbox(...call).then(() => Promise.reject(new Error('cut off'))),
  });
  const node = await startNode(pod(), { runtime });
  await node.wait(5);
  expect(await node.held()).toMatchObject([{ sandboxes: [{ attempt: 0 }], instances: [{ state: 'running' }] }]);
});

describe('a termination message', () => {
  const FALLBACK = 'FallbackToLogsOnError';
  const lines = Array.from({ length: 100 }, (_, index) => `${index}`);

  async function messageOf({ policy, written = '', code = 1, output = ['DONE'], others = 0 }) {
    const containers = Array.from({ length: others }, (_, index) => container(`other-${index}`));
    containers.push(container('app', { terminationMessagePolicy: policy }));
    const node = await startNode(pod({ restartPolicy: 'Never', containers }), {
      programs: { app: { ...exits(code), output } },
      setup: () => ({ terminationMessage: async () => written }),
    });
    await node.wait(1);
    return node.container('app').state.terminated.message;
  }

  it.each([
    ['is what the container wrote', { written: 'DONE', code: 0 }, 'DONE'],
    ['is not taken from the log unless asked', {}, undefined],
    ['falls back to the log after a failure', { policy: FALLBACK }, 'DONE\n'],
    ['does not fall back after a success', { policy: FALLBACK, code: 0 }, undefined],
    ['prefers the file to the log', { policy: FALLBACK, written: 'OK' }, 'OK'],
    ['takes 80 lines of the log', { policy: FALLBACK, output: lines }, `${lines.slice(20).join('\n')}\n`],
    ['takes 2 KiB of the log', { policy: FALLBACK, output: ['x'.repeat(5000)] }, `${'x'.repeat(2047)}\n`],
    ["is cut to the container's share", { written: 'x'.repeat(4096), others: 5 }, 'x'.repeat(2048)],
  ])('%s', async (_, terms, message) => expect(await messageOf(terms)).toBe(message));

  it('that cannot be read does not hold the exit back', async () => {
    const options = { programs: { app: exits(3) }, setup: () => ({ terminationMessage: hang }) };
    const node = await startNode(pod({ restartPolicy: 'Never' }), options);
    await node.wait(3);
    expect(node.container('app').state.terminated.exitCode).toBe(3);
  });
});

it('does not put the SIGKILL off when the grace is cut in its last two seconds', async () => {
  const node = await startNode(pod(), stubborn);
  await node.delete();
  await node.wait(29);
  await node.delete(0);
  await node.wait(5);
  expect(node.story().slice(1)).toEqual(['0 term app', '30 exit app 137']);
});

it('never leaves terminated under Never when a deletion meets a restart for a new image', async () => {
  const runtime = (real, clock) => ({
    createContainer: (...call) => sleep(clock, 500).then(() => real.createContainer(...call)),
  });
  const node = await startNode(pod({ restartPolicy: 'Never' }), { runtime, programs: { app: lingers(1) } });
  await node.wait(1);
  await node.setImage('app', 'app:2');
  await node.wait(1.25);
  await node.delete();
  await node.wait(10);
  const states = node.changes((_, container) => Object.keys(container('app').state)[0]);
  expect(states.filter((line) => line.endsWith('terminated'))).toEqual([states.at(-1)]);
});
