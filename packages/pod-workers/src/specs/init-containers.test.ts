import { describe, expect, it } from 'vitest';
import { container, exits, pod, POLICIES, sidecar, startNode } from './node.test-kit';

const initContainers = [container('init1'), container('init2')];
const COMPLETED = { ready: true, restartCount: 0, state: { terminated: { exitCode: 0, reason: 'Completed' } } };
const INITIALIZING = { state: { waiting: { reason: 'PodInitializing' } } };
const pull = (image) => (image === 'missing:1' ? Promise.reject(new Error('not found')) : undefined);

it.each([
  ['Never', exits(0), 'Succeeded'],
  ['Always', {}, 'Running'],
])('runs init containers one at a time, and then the rest, under %s', async (restartPolicy, app, phase) => {
  const programs = { init1: exits(0), init2: exits(0), app };
  const node = await startNode(pod({ restartPolicy, initContainers }), { programs });
  await node.wait(10);
  expect(node.story(/start/)).toEqual(['0 start init1', '1 start init2', '2 start app']);
  expect(node.status()).toMatchObject({ phase, initContainerStatuses: [COMPLETED, COMPLETED] });
  expect(node.condition('Initialized')).toMatchObject({ status: 'True', lastTransitionTime: '2030-01-01T00:00:02Z' });
});

it.each(['Always', 'OnFailure'])('tries a failed init container again, alone, under %s', async (restartPolicy) => {
  const node = await startNode(pod({ restartPolicy, initContainers }), { programs: { init1: exits(1) } });
  await node.wait(40);
  expect(node.restartCounts()).toEqual({ init1: 3, init2: 0, app: 0 });
  expect(node.changes(({ phase }) => phase)).toEqual(['0 Pending']);
  expect([node.container('init2'), node.container('app')]).toMatchObject([INITIALIZING, INITIALIZING]);
  expect(node.condition('Initialized')).toMatchObject({
    status: 'False',
    reason: 'ContainersNotInitialized',
    message: 'containers with incomplete status: [init1 init2]',
  });
});

it('fails a Never pod whose init container fails, and leaves the rest waiting', async () => {
  const programs = { init1: exits(0), init2: exits(1) };
  const node = await startNode(pod({ restartPolicy: 'Never', initContainers }), { programs });
  await node.wait(10);
  expect(node.status().phase).toBe('Failed');
  expect(node.container('app')).toMatchObject(INITIALIZING);
  expect(node.condition('Initialized').message).toBe('containers with incomplete status: [init2]');
});

describe.each(POLICIES)('under %s', (restartPolicy) => {
  it.each([container, sidecar])('starts nothing behind an init container whose image is missing', async (make) => {
    const node = await startNode(pod({ restartPolicy, initContainers: [make('init', { image: 'missing:1' })] }), {
      pull,
    });
    await node.wait(60);
    expect(node.story()).toEqual([]);
    expect(node.status().phase).toBe('Pending');
    expect(node.container('init').state.waiting.reason).toBe('ImagePullBackOff');
  });

  it('starts nothing early for an image that changes during initialization, and then uses it', async () => {
    const programs = { init: exits(0, 10) };
    const node = await startNode(pod({ restartPolicy, initContainers: [container('init')] }), { programs });
    await node.setImage('app', 'app:2');
    await node.wait(20);
    expect(node.story(/start/)).toEqual(['0 start init', '10 start app']);
    expect(node.container('app')).toMatchObject({ image: 'app:2', restartCount: 0 });
  });
});

it.each([
  ['while it runs', 5],
  ['as it exits', 10],
  ['after it has run', 15],
])('does not run an init container again for an image that changes %s', async (_, at) => {
  const node = await startNode(pod({ initContainers: [container('init')] }), { programs: { init: exits(0, 10) } });
  await node.wait(at);
  await node.setImage('init', 'app:2');
  await node.wait(60);
  expect(node.story()).toEqual(['0 start init', '10 exit init 0', '10 start app']);
});

it('does not run init containers again when a regular container restarts', async () => {
  const programs = { init1: exits(0), init2: exits(0), app: exits(1) };
  const node = await startNode(pod({ initContainers }), { programs });
  await node.wait(20);
  expect(node.restartCounts()).toEqual({ init1: 0, init2: 0, app: 2 });
  expect(node.changes(({ phase }) => phase)).toEqual(['0 Pending', '2 Running']);
});

it('ends a pod that is deleted during initialization, and starts nothing more', async () => {
  const node = await startNode(pod({ initContainers: [sidecar('a'), container('init'), sidecar('b')] }));
  await node.wait(5);
  await node.delete();
  expect(node.story()).toEqual(['0 start a', '0 start init', '5 term init', '5 exit init 0', '5 term a', '5 exit a 0']);
  expect(node.view()).toMatchObject({ stage: 'finished', pod: { status: { phase: 'Failed' } } });
  expect([node.container('b'), node.container('app')]).toMatchObject([INITIALIZING, INITIALIZING]);
});

it('keeps a completed init container terminated under OnFailure, and shows each exit of its runs in a new sandbox', async () => {
  const programs = { init: (attempt) => exits([0, 1, 2, 0][attempt], 2) };
  const node = await startNode(pod({ restartPolicy: 'OnFailure', initContainers: [container('init')] }), { programs });
  await node.wait(5);
  node.memory.loseSandbox(pod().metadata.uid);
  await node.wait(100);
  const shown = node.changes((_, of) => of('init').state.terminated?.exitCode);
  expect(shown.map((line) => line.split(' ')[1])).toEqual(['undefined', '0', '1', '2', '0']);
  expect(shown[2]).toBe('7 1');
  expect(node.isReady()).toBe(true);
});
