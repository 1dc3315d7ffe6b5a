import { container, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { exited, NOW, recordOf } from '../pod.test-kit';
import { adopt, restore } from './restore';

const at = (seconds) => new Date(NOW + seconds * 1000).toISOString();
const LATER = NOW + 60_000;
const RUNNING = { state: { running: { startedAt: at(0) } }, containerID: 'cri://app-0', started: true, ready: true };
const terminated = (exitCode, id = 'app-0') => ({
  terminated: { exitCode, finishedAt: at(50), containerID: `cri://${id}` },
});
const published = (app, status = {}) => ({
  ...pod(),
  status: { startTime: at(0), containerStatuses: [{ name: 'app', restartCount: 0, ...app }], ...status },
});
const checkpoint = (app) => ({ ...recordOf(pod(), { app }), saved: { age: 5000, at: NOW + 20_000 } });
const appOf = (...terms) => restore(...terms, LATER).record.containers[0];

it.each([
  ['nothing', pod(), undefined, LATER, 0],
  ['a published status', published(RUNNING), undefined, LATER, 60_000],
  ['a checkpoint', pod(), checkpoint({}), LATER, 45_000],
  ['a checkpoint from the future', pod(), checkpoint({}), NOW, 5000],
])("works out the pod's age from %s", (_, asked, saved, now, age) => expect(restore(asked, saved, now).age).toBe(age));

describe('with a published status alone', () => {
  it('takes the results of the instance that it names', () => {
    expect(appOf(published(RUNNING), undefined).current).toMatchObject({ id: 'app-0', started: true, ready: true });
  });

  it('takes the back-off from the restart count', () => {
    const state = { waiting: { reason: 'CrashLoopBackOff' } };
    const { current } = appOf(published({ state, lastState: terminated(1), restartCount: 4 }), undefined);
    expect(current).toMatchObject({ attempt: 4, streak: 4, exitedAtAge: 50_000 });
  });

  it('takes the resources that were granted, while a resize is pending', () => {
    const resources = { requests: { cpu: '1' } };
    const conditions = [{ type: 'PodResizePending', status: 'True' }];
    expect(appOf(published({ ...RUNNING, resources }, { conditions }), undefined).resources).toEqual(resources);
    expect(appOf(published({ ...RUNNING, resources }), undefined).resources).toEqual({});
  });
});

describe('with both', () => {
  it.each([
    [10, false],
    [30, true],
  ])('takes readiness from the later: a status of second %i', (seconds, ready) => {
    const conditions = [{ type: 'ContainersReady', status: 'True', lastTransitionTime: at(seconds) }];
    expect(appOf(published(RUNNING, { conditions }), checkpoint({ ready: false })).current.ready).toBe(ready);
  });

  it('takes the instance with the higher attempt', () => {
    const next = { ...RUNNING, containerID: 'cri://app-1', restartCount: 1 };
    expect(appOf(published(next), checkpoint({})).current.id).toBe('app-1');
    expect(appOf(published(RUNNING), checkpoint({ attempt: 1 })).current.id).toBe('app-1');
  });

  it('takes an end that the checkpoint missed, sandbox and all', () => {
    const { record } = restore(published({ state: terminated(0) }, { phase: 'Succeeded' }), checkpoint({}), LATER);
    expect(record).toMatchObject({
      termination: { stopped: true },
      sandbox: { state: 'stopped' },
      containers: [{ current: { exit: { code: 0 } } }],
    });
  });

  it('does not take a pod as stopped for its phase alone', () => {
    const { record } = restore({ ...pod(), status: { phase: 'Failed' } }, checkpoint({}), LATER);
    expect(record.termination).toBeUndefined();
  });
});

describe('adoption', () => {
  const slow = pod({ containers: [container('app', { startupProbe: { exec: {}, failureThreshold: 4 } })] });

  function adopted(run, now, hasCheckpoint = false) {
    return adopt(recordOf(slow, { app: run }), slow, { before: recordOf(slow), hasCheckpoint }, now).containers[0]
      .current;
  }

  it('takes an instance that nothing is known of as started once its startup probe would have killed it', () => {
    expect(adopted({}, NOW + 50_000)).toMatchObject({ hooked: true, started: false });
    expect(adopted({}, NOW + 50_001)).toMatchObject({ hooked: true, started: true });
    expect(adopted({}, LATER, true).hooked).toBeUndefined();
  });

  it("blames a start that failed unseen on the last agent's death, unless its process may have begun", () => {
    const failed = exited(128, { exit: { code: 128, reason: 'StartError', finishedAt: NOW } });
    expect(adopted({ ...failed, startedAt: undefined }, LATER).stop.cause.kind).toBe('interrupted-start');
    expect(adopted({ ...failed, startedAt: NOW }, LATER).stop).toBeUndefined();
  });
});
