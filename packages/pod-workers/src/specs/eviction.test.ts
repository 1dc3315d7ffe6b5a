import { describe, expect, it } from 'vitest';
import { exits, pod, startNode, STUBBORN } from './node.test-kit';

const { uid } = pod().metadata;
const WHY = { reason: 'Evicted', message: 'low on memory', disruptionTarget: true };
const FAILED = { phase: 'Failed', reason: 'Evicted', message: 'low on memory' };
const DISRUPTED = { status: 'True', reason: 'TerminationByKubelet', message: 'low on memory' };
const stubborn = { programs: { app: STUBBORN } };

it('fails the pod within the capped grace period, and resolves once it is released', async () => {
  const setup = () => ({ release: () => new Promise((resolve) => node.clock.after(1000, resolve)) });
  const node = await startNode(pod(), { ...stubborn, setup });
  const evicted = node.workers.evictPod(uid, { ...WHY, graceSeconds: 5 }).then(node.now);
  await node.wait(4);
  expect([node.status().phase, node.condition('DisruptionTarget')]).toEqual(['Running', undefined]);
  await node.wait(60);
  expect([await evicted, node.story()]).toEqual([6, ['0 start app', '0 term app', '5 exit app 137']]);
  expect([node.status(), node.condition('DisruptionTarget')]).toMatchObject([FAILED, DISRUPTED]);
});

it('sets DisruptionTarget only when asked to, and fails a pod whose container exits 0', async () => {
  const node = await startNode(pod());
  await node.workers.evictPod(uid, { ...WHY, disruptionTarget: false });
  await node.wait(0);
  expect([node.status().phase, node.condition('DisruptionTarget')]).toEqual(['Failed', undefined]);
});

it('leaves a pod that has ended as it was, and does nothing for one that is gone', async () => {
  const node = await startNode(pod({ restartPolicy: 'Never' }), { programs: { app: exits(0) } });
  await node.wait(5);
  await Promise.all([node.workers.evictPod(uid, WHY), node.workers.evictPod('gone', WHY), node.wait(0)]);
  expect([node.status().phase, node.status().reason]).toEqual(['Succeeded', undefined]);
});

describe('across a restart of the agent', () => {
  it.each([
    ['during it', 2, {}],
    ['after it', 10, {}],
    ['after it, with only the published status', 10, { published: true, loseCheckpoints: true }],
  ])('keeps its reason and deadline %s', async (_, at, terms) => {
    const node = await startNode(pod(), stubborn);
    void node.workers.evictPod(uid, { ...WHY, graceSeconds: 5 });
    await node.wait(at);
    await node.restart(terms);
    await node.wait(60);
    expect(node.story(/start|exit/)).toEqual(['0 start app', '5 exit app 137']);
    expect([node.status(), node.condition('DisruptionTarget')]).toMatchObject([FAILED, DISRUPTED]);
  });

  it.each([2, 10])('runs a static pod again (second %i)', async (at) => {
    const node = await startNode(pod(), { ...stubborn, source: 'file' });
    void node.workers.evictPod(uid, { ...WHY, graceSeconds: 5 });
    await node.wait(at);
    await node.restart();
    await node.wait(60);
    expect(node.story(/start/)).toEqual(['0 start app', `${Math.max(at, 5)} start app`]);
    expect([node.isReady(), node.condition('DisruptionTarget')]).toEqual([true, undefined]);
  });

  it('does not wait for a source that is silent', async () => {
    const node = await startNode(pod());
    await node.restart({ silent: true });
    await node.workers.evictPod(uid, WHY);
    expect(node.story()).toEqual(['0 start app', '0 term app', '0 exit app 0']);
  });
});
