import { container, pod, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { deriveStatus } from './derive-status';
import { exited, factsOf, NOW, running } from './facts.test-kit';

const derive = (containers, fields, options) =>
  deriveStatus(factsOf(containers, fields), { now: NOW, hostIps: ['192.0.2.1'], ...options });
const conditionOf = (status, type) => status.conditions.find((condition) => condition.type === type);
const staged = pod({ initContainers: [container('init'), sidecar('proxy')] });
const BACKING_OFF = { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 10s' } };
const STOPPED = { stage: 'stopped' };

it.each([
  ['Pending', 'nothing has run', {}, {}],
  ['Pending', 'it initializes again', { app: exited(1) }, { pod: staged, initialized: 0 }],
  ['Running', 'a container runs', { app: running() }, {}],
  ['Running', 'a container backs off', { app: exited(1, BACKING_OFF) }, {}],
  [
    'Running',
    'a sidecar is still being stopped',
    { proxy: running(), app: exited(0) },
    { pod: staged, stage: 'terminating' },
  ],
  ['Succeeded', 'only a sidecar failed', { proxy: exited(137), app: exited(0) }, { pod: staged, ...STOPPED }],
  ['Failed', 'a container failed', { app: exited(1) }, STOPPED],
  ['Failed', 'a container never ran', {}, STOPPED],
  ['Failed', 'it passed its deadline', { app: exited(0) }, { ...STOPPED, failure: { reason: 'DeadlineExceeded' } }],
  ['Failed', 'it had failed before', { app: running() }, { pod: { ...pod(), status: { phase: 'Failed' } } }],
])('gives the phase %s when %s', (phase, _, containers, fields) =>
  expect(derive(containers, fields).phase).toBe(phase),
);

describe("a container's status", () => {
  const appOf = (...terms) => derive(...terms).containerStatuses[0];

  it('is in wire form', () => {
    expect(appOf({ app: running() })).toStrictEqual({
      name: 'app',
      image: 'app:1',
      imageID: '',
      containerID: 'cri://a1',
      resources: {},
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: '2030-01-01T00:00:00Z' } },
      lastState: {},
    });
  });

  it('moves an exit to the last state while the next instance is held up, and back at the end', () => {
    const terminated = { exitCode: 1, reason: 'Error', finishedAt: '2030-01-01T00:00:01Z' };
    expect(appOf({ app: exited(1, BACKING_OFF) })).toMatchObject({ state: BACKING_OFF, lastState: { terminated } });
    expect(appOf({ app: exited(1, BACKING_OFF) }, STOPPED).state).toMatchObject({ terminated });
  });

  it.each([
    [{ app: running({ started: false }) }, false],
    [{ app: running({ ready: false }) }, true],
    [{ app: exited(0, { started: true, ready: true }) }, false],
  ])('is ready only while it runs, has started and passes (%#)', (containers, started) => {
    expect(appOf(containers)).toMatchObject({ started, ready: false });
  });

  it.each([
    [{}, { waiting: { reason: 'ContainerCreating' } }],
    [{ pod: staged, initialized: 0 }, { waiting: { reason: 'PodInitializing' } }],
    [{ pod: staged, initialized: 0, ...STOPPED }, { waiting: { reason: 'PodInitializing' } }],
    [STOPPED, { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } }],
  ])('says why there is no instance (%#)', (fields, state) => expect(appOf({}, fields).state).toMatchObject(state));

  it('shows a collected init container as completed', () => {
    const [init] = derive({ app: running() }, { pod: staged }).initContainerStatuses;
    expect(init).toMatchObject({ ready: true, state: { terminated: { exitCode: 0 } } });
  });

  it('is sorted by name, unless it is an init container', () => {
    const named = (...names) => names.map((name) => container(name));
    const status = derive({}, { pod: pod({ initContainers: named('z', 'y'), containers: named('b', 'a') }) });
    expect([...status.initContainerStatuses, ...status.containerStatuses].map(({ name }) => name).join('')).toBe(
      'zyab',
    );
  });
});

describe('the conditions', () => {
  it('name what is incomplete and what is unready, sidecars first', () => {
    const status = derive({ init: exited(0) }, { pod: staged, initialized: 1 });
    expect(conditionOf(status, 'Initialized').message).toBe('containers with incomplete status: [proxy]');
    const unready = { reason: 'ContainersNotReady', message: 'containers with unready status: [proxy app]' };
    expect([conditionOf(status, 'Ready'), conditionOf(status, 'ContainersReady')]).toMatchObject([unready, unready]);
  });

  it('name each readiness gate that is shut', () => {
    const gated = pod({ readinessGates: ['a', 'b', 'c'].map((conditionType) => ({ conditionType })) });
    gated.status = {
      conditions: Object.entries({ b: 'False', c: 'True' }).map(([type, status]) => ({ type, status })),
    };
    expect(conditionOf(derive({ app: running() }, { pod: gated }), 'Ready').message).toBe(
      'corresponding condition of pod readiness gate "a" does not exist., ' +
        'the status of pod readiness gate "b" is not "True", but False',
    );
  });

  it.each([
    [0, ['PodCompleted', 'PodCompleted', 'PodCompleted']],
    [1, [undefined, 'PodFailed', 'PodFailed']],
  ])('say how a pod ended that exited %i', (code, reasons) => {
    const status = derive({ app: exited(code) }, STOPPED);
    expect(['Initialized', 'Ready', 'ContainersReady'].map((type) => conditionOf(status, type).reason)).toEqual(
      reasons,
    );
  });

  it('keep their time until their status changes', () => {
    const earlier = [derive({ app: running() })];
    const status = derive({ app: running({ ready: false }) }, {}, { earlier, now: NOW + 9000 });
    expect(conditionOf(status, 'Ready').lastTransitionTime).toBe('2030-01-01T00:00:09Z');
    expect(conditionOf(status, 'Initialized').lastTransitionTime).toBe('2030-01-01T00:00:00Z');
  });
});

describe('a readiness policy', () => {
  const summary = (verdict, ...terms) => {
    const status = derive(terms[0], terms[1], { readiness: () => verdict });
    const types = ['Ready', 'ContainersReady'];
    return [...types.map((type) => conditionOf(status, type).status), status.containerStatuses[0].ready].join();
  };

  it('decides Ready alone, unless it withdraws the pod', () => {
    expect(summary({ ready: true }, { app: running({ ready: false }) })).toBe('True,False,false');
    expect(summary({ ready: false }, { app: running() })).toBe('False,True,true');
    expect(summary({ ready: false, withdrawn: true }, { app: running() })).toBe('False,False,false');
  });

  it.each([{ pod: staged, initialized: 0 }, STOPPED, { pod: pod({ readinessGates: [{ conditionType: 'a' }] }) }])(
    'cannot make a pod Ready that is not initialized, has ended or is gated (%#)',
    (fields) => expect(summary({ ready: true }, {}, fields)).toMatch(/^False/),
  );
});

it("gives a pod on the host's network the node's address", () => {
  expect(derive().podIPs).toEqual([{ ip: '10.0.0.2' }]);
  expect(derive({}, { pod: pod({ hostNetwork: true }), sandbox: undefined }).podIP).toBe('192.0.2.1');
});

it('gives a rejected pod a reason and no containers', () => {
  expect(derive({}, { failure: { reason: 'OutOfcpu', message: 'no', rejected: true } })).toStrictEqual({
    phase: 'Failed',
    reason: 'OutOfcpu',
    message: 'no',
    startTime: '2030-01-01T00:00:00Z',
    qosClass: 'BestEffort',
  });
});

it('never lowers the observed generation', () => {
  const fields = { pod: pod({}, { generation: 2 }) };
  expect(derive({}, fields, { earlier: [{ observedGeneration: 5 }] }).observedGeneration).toBe(5);
});
