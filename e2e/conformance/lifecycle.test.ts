import assert from 'node:assert/strict';
import { describe, it } from 'vitest';
import {
  api,
  beyond,
  condition,
  container,
  eventually,
  exec,
  IDLE,
  notReady,
  now,
  phase,
  Pod,
  PODS,
  ready,
  restarts,
  running,
  sidecar,
  sleep,
  status,
  STUBBORN,
  target,
  useAgent,
} from '../kit';

const logsTerm = (name, delay = 0) => `trap "sleep ${delay}; echo ${name} >>/t/order; exit 0" TERM; sleep 9999 & wait`;

useAgent();

describe.concurrent('lifecycle', () => {
  it('init containers run in order, and a sidecar holds the next one until it has started', async () => {
    const pod = await Pod.create({
      initContainers: [
        container('first', 'echo first >>/t/order'),
        sidecar('proxy', `echo proxy >>/t/order; ${IDLE}`, {
          startupProbe: exec('test -e /t/ok', { failureThreshold: 99 }),
        }),
        container('second', 'echo second >>/t/order'),
      ],
      containers: [container('main', `echo main >>/t/order; ${IDLE}`)],
    });
    await pod.until('the sidecar runs', (p) => running(p, 'proxy'));
    await pod.stays('Pending', phase('Pending'), 4);
    assert.equal(condition(pod.current, 'Initialized').reason, 'ContainersNotInitialized');
    assert.deepEqual(pod.lines('order'), ['first', 'proxy']);
    pod.touch('ok');
    await pod.until('Ready', ready);
    await eventually('the main container ran', () => pod.lines('order').length === 4);
    assert.deepEqual(pod.lines('order'), ['first', 'proxy', 'second', 'main']);
  });

  for (const restartPolicy of ['Always', 'Never']) {
    const spec = restartPolicy === 'Never' ? beyond : it;
    spec(`a crashing sidecar backs off and restarts alone under restartPolicy ${restartPolicy}`, async () => {
      const pod = await Pod.create({
        restartPolicy,
        initContainers: [sidecar('helper', 'sleep 3; exit 1')],
        containers: [container('main')],
      });
      const { pod: waiting } = await pod.until(
        'CrashLoopBackOff',
        (p) => status(p, 'helper').state?.waiting?.reason === 'CrashLoopBackOff',
      );
      assert.deepEqual([ready(waiting), waiting.status.phase, running(waiting, 'main')], [false, 'Running', true]);
      assert.equal(status(waiting, 'helper').lastState.terminated.exitCode, 1);
      await pod.until('a second restart', (p) => restarts(p, 'helper') >= 2);
      assert.equal(restarts(pod.current, 'main'), 0);
    });
  }

  it('a sidecar does not keep a finished pod alive or fail it', async () => {
    const pod = await Pod.create({
      restartPolicy: 'Never',
      initContainers: [sidecar('helper', STUBBORN)],
      containers: [container('main', 'sleep 1')],
    });
    await pod.until('Succeeded', phase('Succeeded'));
    assert.equal(condition(pod.current, 'Ready').reason, 'PodCompleted');
  });

  it('sidecars stop after the main containers, last one first', async () => {
    const pod = await Pod.create({
      terminationGracePeriodSeconds: 30,
      initContainers: [sidecar('a', logsTerm('a')), sidecar('b', logsTerm('b', 1))],
      containers: [container('main', logsTerm('main', 2))],
    });
    await pod.until('Ready', ready);
    await sleep(1);
    await pod.delete();
    await pod.gone();
    assert.deepEqual(pod.lines('order'), ['main', 'b', 'a']);
  });

  it('while a pod terminates, liveness stops and readiness goes on', async () => {
    const [live, fit] = await Promise.all([target(), target()]);
    const probes = {
      livenessProbe: live.probe({ failureThreshold: 1 }),
      readinessProbe: fit.probe({ failureThreshold: 1 }),
    };
    const pod = await Pod.create({
      terminationGracePeriodSeconds: 25,
      containers: [container('main', STUBBORN, probes)],
    });
    await pod.until('Ready', ready);
    await pod.delete();
    await pod.stays('Ready while its probe passes', ready, 4);
    const seen = live.hits.length;
    live.code = fit.code = 500;
    await pod.until('not Ready while still running', (p) => notReady(p) && running(p, 'main'), 10);
    await pod.gone();
    assert.equal(live.hits.length, seen);
    pod.always('no restart', (p) => restarts(p, 'main') === 0);
  });

  it('a container that never started does not turn Ready by being deleted', async () => {
    const pod = await Pod.create({
      terminationGracePeriodSeconds: 6,
      containers: [container('main', STUBBORN, { startupProbe: exec('false', { failureThreshold: 99 }) })],
    });
    await pod.until('running', (p) => running(p, 'main'));
    await sleep(2);
    await pod.delete();
    await pod.gone();
    pod.always('never Ready', notReady);
  });

  it('preStop runs before SIGTERM, and SIGKILL ends the grace period', async () => {
    const lifecycle = {
      postStart: { exec: { command: ['sh', '-c', 'echo post >>/t/order'] } },
      preStop: { exec: { command: ['sh', '-c', 'sleep 1; echo pre >>/t/order'] } },
    };
    const script = 'trap "echo term >>/t/order" TERM; while :; do sleep 0.2; done';
    const pod = await Pod.create({
      terminationGracePeriodSeconds: 8,
      containers: [container('main', script, { lifecycle })],
    });
    await pod.until('Ready', ready);
    const start = now();
    await pod.delete();
    const { at, pod: last } = await pod.gone();
    assert.deepEqual(pod.lines('order'), ['post', 'pre', 'term']);
    assert.ok(at - start > 7 && at - start < 16, `gone after ${at - start} s`);
    assert.deepEqual([last.status.phase, status(last, 'main').state.terminated.exitCode], ['Failed', 137]);
  });

  it('a failed container reports its exit code and message', async () => {
    const pod = await Pod.create({
      restartPolicy: 'Never',
      containers: [container('main', 'printf "no disk" >/dev/termination-log; exit 7')],
    });
    const { pod: ended } = await pod.until('Failed', phase('Failed'));
    const { exitCode, reason, message } = status(ended, 'main').state.terminated;
    assert.deepEqual([exitCode, reason, message], [7, 'Error', 'no disk']);
  });

  it('OnFailure restarts until the container succeeds', async () => {
    const pod = await Pod.create({
      restartPolicy: 'OnFailure',
      containers: [container('main', 'test -e /t/tried && exit 0; touch /t/tried; exit 1')],
    });
    const { pod: ended } = await pod.until('Succeeded', phase('Succeeded'));
    assert.equal(restarts(ended, 'main'), 1);
  });

  it('a failed init container fails a Never pod', async () => {
    const pod = await Pod.create({
      restartPolicy: 'Never',
      initContainers: [container('setup', 'exit 3')],
      containers: [container('main', 'touch /t/ran')],
    });
    await pod.until('Failed', phase('Failed'));
    assert.equal(pod.has('ran'), false);
  });

  it('activeDeadlineSeconds fails the pod', async () => {
    const pod = await Pod.create({ activeDeadlineSeconds: 5, containers: [container('main')] });
    await pod.until(
      'DeadlineExceeded',
      (p) => p.status.phase === 'Failed' && p.status.reason === 'DeadlineExceeded',
      100,
    );
  });

  it('a readiness gate counts, and its condition is left alone', async () => {
    const pod = await Pod.create({
      readinessGates: [{ conditionType: 'lab.test/gate' }],
      containers: [container('main')],
    });
    await pod.until('waiting on the gate', (p) => condition(p, 'Ready')?.reason === 'ReadinessGatesNotReady');
    await api('PATCH', `${PODS}/${pod.name}/status`, {
      status: { conditions: [{ type: 'lab.test/gate', status: 'True' }] },
    });
    await pod.until('Ready', ready);
    assert.equal(condition(pod.current, 'lab.test/gate').status, 'True');
  });

  it('a pod for another OS is rejected before anything starts', async () => {
    const pod = await Pod.create({ os: { name: 'windows' }, containers: [container('main', 'touch /t/ran')] });
    await pod.until('rejected', (p) => p.status.phase === 'Failed' && p.status.reason === 'PodOSNotSupported');
    assert.equal(pod.has('ran'), false);
  });

  it('a missing image that may not be pulled is reported', async () => {
    const pod = await Pod.create({
      containers: [container('main', IDLE, { image: 'lab.test/absent:1', imagePullPolicy: 'Never' })],
    });
    await pod.until('ErrImageNeverPull', (p) => status(p, 'main').state?.waiting?.reason === 'ErrImageNeverPull');
  });
});
