import { container, pod, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { exited, instance, sandbox, inputOf } from '../pod.test-kit';
import { plan } from './plan';
import { endingOf } from './progress';

const say = ({ kind, container, cause, untilAge }) =>
  [kind, container, cause?.kind, untilAge].filter(Boolean).join(' ');
const planned = (...terms) => plan(inputOf(...terms)).map(say);

const HOOK = { exec: { command: ['true'] } };
const staged = pod({ initContainers: [container('init'), sidecar('proxy')] });
const STARTED = { started: true };

describe('a pod that goes on', () => {
  it('is prepared, then given a sandbox, then started', () => {
    const record = { sandbox: undefined };
    expect(planned(pod(), {}, { record, done: {} })).toEqual(['prepare']);
    expect(planned(pod(), {}, { record })).toEqual(['create-sandbox']);
    expect(planned(pod(), {})).toEqual(['start app']);
    expect(planned(pod(), { app: {} })).toEqual([]);
  });

  it.each([
    [{}, ['start init']],
    [{ init: {} }, []],
    [{ init: exited(1) }, ['start init']],
    [{ init: exited(0) }, ['start proxy']],
    [{ init: exited(0), proxy: {} }, []],
    [{ init: exited(0), proxy: STARTED }, ['start app']],
    [{ proxy: exited(0), app: exited(1) }, ['start proxy', 'start app']],
    [{ init: exited(0, { sandboxId: 'old' }), app: exited(1, { sandboxId: 'old' }) }, ['start init']],
  ])('initializes in order (%#)', (runs, actions) => expect(planned(staged, runs)).toEqual(actions));

  it('starts regular containers one at a time, unless one is held up', () => {
    const two = pod({ containers: [container('a', { lifecycle: { postStart: HOOK } }), container('b')] });
    expect(planned(two, {})).toEqual(['start a']);
    expect(planned(two, { a: {} })).toEqual(['post-start a']);
    expect(planned(two, { a: { hooked: true } })).toEqual(['start b']);
    const underWay = [{ action: plan(inputOf(two))[0], waiting: { reason: 'ErrImagePull' } }];
    expect(planned(two, {}, { underWay })).toEqual(['start a', 'start b']);
  });

  it('finishes a half-made instance, and makes no other', () => {
    expect(plan(inputOf(pod(), { app: { state: 'created', attempt: 2 } }))).toMatchObject([{ attempt: 2 }]);
    expect(plan(inputOf(pod(), { app: exited(1, { attempt: 2 }) }))).toMatchObject([{ attempt: 3 }]);
  });

  it.each([
    [{ streak: 1 }, {}, 'back-off app 10000'],
    [{ streak: 3 }, {}, 'back-off app 40000'],
    [{ streak: 9 }, {}, 'back-off app 300000'],
    [{ streak: 1 }, { age: 10_000 }, 'start app'],
    [{ streak: 9, hash: 'old' }, {}, 'start app'],
    [{ streak: 9, startedAtAge: -600_001 }, {}, 'start app'],
    [{ streak: 1 }, { done: {}, unconfirmed: new Set() }, 'back-off app 10000'],
  ])('backs off after %j, given %j', (run, fields, action) => {
    expect(planned(pod(), { app: exited(1, run) }, fields)).toEqual([action]);
  });

  it.each([
    [{ hash: 'old' }, {}, 'spec-changed'],
    [{ state: 'unknown' }, {}, 'unknown-state'],
    [{}, { stopRequests: new Map([['app-0', { kind: 'liveness-probe' }]]) }, 'liveness-probe'],
    [{}, { record: { sandbox: sandbox({ state: 'stopped' }) } }, 'sandbox-changed'],
    [{}, { record: { sandbox: sandbox({ ips: [] }) } }, 'sandbox-changed'],
  ])('records why it stops an instance before it does (%#)', (app, fields, cause) => {
    expect(planned(pod(), { app }, fields)).toEqual([`mark-for-kill app ${cause}`]);
  });

  it('revives only what was found running, while its source is silent', () => {
    const app = exited(1);
    expect(planned(pod(), { app }, { unconfirmed: new Set(['app']) })).toEqual(['start app']);
    expect(planned(pod(), { app }, { unconfirmed: new Set() })).toEqual([]);
    expect(planned(pod(), { app }, { unconfirmed: new Set(['app']), record: { sandbox: undefined } })).toEqual([]);
  });

  it('cleans up old instances and sandboxes', () => {
    const input = inputOf(pod(), { app: { attempt: 2 } });
    input.record.containers[0].previous = instance('app', exited(1, { attempt: 1 }));
    input.observed.instances.push(...[0, 1].map((attempt) => instance('app', exited(1, { attempt }))));
    input.observed.sandboxes.push(sandbox({ id: 'old', state: 'stopped' }));
    expect(plan(input)).toEqual([{ kind: 'clean-up', instances: ['app-0'], sandboxes: ['old'] }]);
  });
});

describe('a pod that is terminating', () => {
  const termination = { sinceAge: 0, deadlineAge: 30_000 };
  const marked = { stop: { cause: { kind: 'termination' }, deadlineAge: 60_000 } };
  const draining = (runs, fields, spec = staged) => planned(spec, runs, { record: { termination }, ...fields });

  it('marks all at once, but signals a sidecar only in its turn or at the deadline', () => {
    expect(draining({ proxy: {}, app: {} })).toEqual([
      'mark-for-kill proxy termination',
      'mark-for-kill app termination',
    ]);
    expect(draining({ proxy: marked, app: marked })).toEqual(['stop app', 'wait 30000']);
    expect(draining({ proxy: marked, app: exited(0) })).toEqual(['stop proxy']);
    expect(draining({ proxy: marked, app: marked }, { age: 30_000 })).toEqual(['stop proxy', 'stop app']);
  });

  it('runs preStop first, until the deadline', () => {
    const hooked = pod({ containers: [container('app', { lifecycle: { preStop: HOOK } })] });
    expect(draining({ app: marked }, {}, hooked)).toEqual(['pre-stop app', 'wait 30000']);
    expect(draining({ app: marked }, { age: 30_000 }, hooked)).toEqual(['stop app']);
  });

  it('restarts a sidecar that is still needed, and prepares the pod for that alone', () => {
    expect(draining({ proxy: exited(1), app: marked })).toEqual(['start proxy', 'stop app', 'wait 30000']);
    expect(draining({ proxy: exited(1), app: marked }, { done: {} })).toEqual(['prepare', 'stop app', 'wait 30000']);
    expect(draining({ proxy: marked, app: marked }, { done: {} })).not.toContain('prepare');
  });

  it('then stops the sandbox, releases the volumes, and is removed if it is to be', () => {
    const stopped = (done, removing) =>
      draining(
        { app: exited(0) },
        { done, record: { termination: { ...termination, removing }, sandbox: sandbox({ state: 'stopped' }) } },
      );
    expect(stopped({})).toEqual(['stop-sandboxes']);
    expect(stopped({ sandboxesStopped: true })).toEqual(['release']);
    expect(stopped({ sandboxesStopped: true, released: true })).toEqual([]);
    expect(stopped({ sandboxesStopped: true, released: true }, true)).toEqual(['remove']);
  });
});

describe('the end of a pod', () => {
  const killed = { stop: { cause: { kind: 'liveness-probe' } } };

  it.each([
    ['Always', { app: exited(0) }, false],
    ['OnFailure', { app: exited(0), proxy: {} }, true],
    ['OnFailure', { app: exited(1) }, false],
    ['OnFailure', { app: exited(0, killed) }, false],
    ['OnFailure', { init: exited(1) }, false],
    ['Never', { app: exited(1) }, true],
    ['Never', { init: exited(1) }, true],
    ['Never', { init: exited(0), proxy: exited(1) }, false],
  ])('follows the policy %s (%#)', (restartPolicy, runs, ends) => {
    expect(endingOf(inputOf(pod({ ...staged.spec, restartPolicy }), runs))).toEqual(ends ? {} : undefined);
  });

  it('comes at its active deadline, which the plan waits for', () => {
    const limited = pod({ activeDeadlineSeconds: 5 });
    expect(planned(limited, { app: {} })).toEqual(['wait 5000']);
    expect(endingOf(inputOf(limited, { app: {} }, { age: 4999 }))).toBeUndefined();
    expect(endingOf(inputOf(limited, { app: {} }, { age: 5000 })).failure.reason).toBe('DeadlineExceeded');
  });
});
