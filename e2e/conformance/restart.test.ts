import assert from 'node:assert/strict';
import { it } from 'vitest';
import {
  backend,
  beyond,
  condition,
  container,
  eventually,
  exec,
  IDLE,
  isKubelet,
  KUBELET,
  notReady,
  Pod,
  ready,
  restarts,
  running,
  sidecar,
  sleep,
  status,
  target,
  useAgent,
} from '../kit';

const MORTAL = 'trap "exit 0" TERM; until rm /t/die 2>/dev/null; do sleep 0.2; done; exit 5';

const agent = useAgent();

beyond('a Ready pod stays Ready through a restart of the agent', async () => {
  const probes = { startupProbe: exec('true'), readinessProbe: exec('true', { successThreshold: 2 }) };
  const pod = await Pod.create({
    initContainers: [sidecar('proxy', IDLE, probes)],
    containers: [container('main', IDLE, probes)],
  });
  const { pod: before } = await pod.until('Ready', ready);
  await agent.stop();
  agent.start();
  await pod.stays('Ready', ready, 15);
  assert.equal(condition(pod.current, 'Ready').lastTransitionTime, condition(before, 'Ready').lastTransitionTime);
  assert.equal(status(pod.current, 'main').containerID, status(before, 'main').containerID);
});

beyond('what happened while the agent was down is caught up with', async () => {
  const [sick, sickening] = await Promise.all([target({ code: 500 }), target()]);
  const [unready, worsens, dies, finishes, deleted] = await Promise.all([
    Pod.create({ containers: [container('main', IDLE, { readinessProbe: sick.probe() })] }),
    Pod.create({ containers: [container('main', IDLE, { readinessProbe: sickening.probe() })] }),
    Pod.create({ containers: [container('main', MORTAL, { readinessProbe: exec('test -e /t/ok') })] }, {}, ['ok']),
    Pod.create({ restartPolicy: 'Never', containers: [container('main', `echo run >>/t/runs; ${MORTAL}`)] }),
    Pod.create({ containers: [container('main')] }),
  ]);
  await unready.until('running', (p) => running(p, 'main'));
  for (const pod of [worsens, dies, finishes, deleted]) await pod.until('Ready', ready);
  await agent.stop();
  sickening.code = 500;
  dies.remove('ok');
  dies.touch('die');
  finishes.touch('die');
  await deleted.delete();
  await sleep(3);
  agent.start();
  await dies.until('restarted', (p) => restarts(p, 'main') === 1);
  await Promise.all([
    worsens.until('not Ready', notReady),
    finishes.until('Failed', (p) => p.status.phase === 'Failed'),
    deleted.gone(),
    sleep(4),
  ]);
  dies.always('the new container inherits no readiness', (p) => restarts(p, 'main') === 0 || notReady(p));
  unready.always('never Ready', notReady);
  assert.equal(status(finishes.current, 'main').state.terminated.exitCode, 5);
  assert.deepEqual(finishes.lines('runs'), ['run']);
});

// The kubelet has no Docker backend to take over from.
it.runIf(backend === 'cri' && !isKubelet)(
  'it takes a node over from the kubelet, and hands it back, with no container restarted',
  async () => {
    await agent.stop();
    agent.start({ command: KUBELET });
    const web = await target();
    const pod = await Pod.create({
      initContainers: [sidecar('proxy')],
      containers: [container('main', IDLE, { readinessProbe: web.probe() })],
    });
    const ids = (p) => ['proxy', 'main'].map((name) => status(p, name).containerID).join();
    const before = ids((await pod.until('Ready', ready)).pod);
    await agent.stop();
    const seen = web.hits.length;
    agent.start();
    await pod.stays('Ready on the same containers', (p) => ready(p) && ids(p) === before, 12);
    await eventually('probing resumed', () => web.hits.length > seen + 2);
    const own = await Pod.create({ containers: [container('main')] });
    await own.until('Ready', ready);
    await agent.stop();
    agent.start({ command: KUBELET });
    await own.stays('not restarted by the kubelet', (p) => restarts(p, 'main') === 0 && running(p, 'main'), 12);
    await agent.stop();
  },
);
