import assert from 'node:assert/strict';
import { describe } from 'vitest';
import {
  beyond,
  condition,
  container,
  eventually,
  exec,
  IDLE,
  notReady,
  Pod,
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

const annotate = (key, value) => ({
  annotations: { [`podwright/${key}`]: typeof value === 'string' ? value : JSON.stringify(value) },
});
const CRASHES_ON_CUE = 'trap "exit 0" TERM; until test -e /t/die; do sleep 0.2; done; exit 1';
const byFile = (name) => container(name, IDLE, { readinessProbe: exec(`test -e /t/${name}`, { failureThreshold: 1 }) });

async function survivesHelperCrash(podSpec, metadata) {
  const pod = await Pod.create(podSpec, metadata, ['main']);
  await pod.until('Ready', (p) => ready(p) && running(p, 'helper'));
  const from = pod.history.length - 1;
  pod.touch('die');
  await pod.until('CrashLoopBackOff', (p) => status(p, 'helper').state?.waiting?.reason === 'CrashLoopBackOff');
  pod.always('Ready', ready, from);
  assert.deepEqual(
    [status(pod.current, 'helper').ready, condition(pod.current, 'ContainersReady').status],
    [false, 'False'],
  );
  pod.remove('main');
  await pod.until('not Ready once the main container is not', notReady);
}

useAgent();

describe.concurrent('policies', () => {
  beyond('an excluded container may crash-loop', () =>
    survivesHelperCrash(
      { containers: [byFile('main'), container('helper', CRASHES_ON_CUE)] },
      annotate('readiness-exclude', 'helper'),
    ),
  );

  beyond('an excluded sidecar may crash-loop', () =>
    survivesHelperCrash(
      { initContainers: [sidecar('helper', CRASHES_ON_CUE)], containers: [byFile('main')] },
      annotate('readiness-exclude', 'helper'),
    ),
  );

  beyond('probed-only leaves out a sidecar with no readiness probe', () =>
    survivesHelperCrash(
      { initContainers: [sidecar('helper', CRASHES_ON_CUE)], containers: [byFile('main')] },
      annotate('readiness-sidecars', 'probed-only'),
    ),
  );

  beyond('an expression decides readiness', async () => {
    const pod = await Pod.create(
      { containers: ['app', 'a', 'b'].map(byFile) },
      annotate('readiness-expression', 'ready.app && (ready.a || ready.b)'),
      ['app', 'a'],
    );
    await pod.until('Ready', ready, 30);
    pod.remove('a');
    await pod.until('not Ready', notReady);
    pod.touch('b');
    await pod.until('Ready again', ready);
  });

  beyond('a pod-level readiness probe decides readiness', async () => {
    const web = await target({ code: 500 });
    const pod = await Pod.create(
      { containers: [container('main'), container('helper', 'exit 1')] },
      annotate('pod-readiness-probe', web.probe({ failureThreshold: 1 })),
    );
    await eventually('the pod is probed', () => web.hits.length >= 2, 30);
    await sleep(3);
    pod.always('not Ready', notReady);
    web.code = 200;
    await pod.until('Ready', ready);
    web.code = 500;
    await pod.until('not Ready', notReady);
  });

  beyond('a pod-level liveness probe restarts the regular containers', async () => {
    const web = await target();
    const pod = await Pod.create(
      { initContainers: [sidecar('proxy')], containers: [container('a'), container('b')] },
      annotate('pod-liveness-probe', web.probe()),
    );
    await pod.until('Ready', ready);
    web.code = 500;
    await pod.until('both restarted', (p) => restarts(p, 'a') >= 1 && restarts(p, 'b') >= 1, 30);
    assert.equal(restarts(pod.current, 'proxy'), 0);
  });

  beyond('a policy that names no container of the pod warns, and the usual rule applies', async () => {
    const pod = await Pod.create({ containers: [container('main')] }, annotate('readiness-exclude', 'hepler'));
    await pod.until('Ready', ready);
    await pod.event('InvalidPodPolicy', /hepler/);
  });

  beyond('terminating-readiness not-ready flips Ready as termination starts', async () => {
    const pod = await Pod.create(
      { terminationGracePeriodSeconds: 20, containers: [container('main', STUBBORN)] },
      annotate('terminating-readiness', 'not-ready'),
    );
    await pod.until('Ready', ready);
    await pod.delete();
    const { pod: draining } = await pod.until(
      'not Ready while still running',
      (p) => notReady(p) && running(p, 'main'),
      5,
    );
    assert.deepEqual([condition(draining, 'ContainersReady').status, status(draining, 'main').ready], ['False', false]);
  });

  beyond('a probe may run more often than once a second', async () => {
    const web = await target();
    const pod = await Pod.create(
      { containers: [container('main', IDLE, { readinessProbe: web.probe() })] },
      annotate('probe-options', { main: { readiness: { periodMilliseconds: 200 } } }),
    );
    await pod.until('Ready', ready);
    const seen = web.hits.length;
    await eventually('25 more probes', () => web.hits.length > seen + 25, 30);
    // The median, since a machine that stalls loses whole periods.
    const gaps = web.hits.slice(seen + 1).map(({ at }, index) => at - web.hits[seen + index].at);
    const usual = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
    assert.ok(Math.abs(usual - 0.2) <= 0.04, `probes came ${usual} s apart`);
  });
});
