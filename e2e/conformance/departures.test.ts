import assert from 'node:assert/strict';
import { describe } from 'vitest';
import {
  beyond,
  container,
  eventually,
  exec,
  IDLE,
  notReady,
  now,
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

useAgent();

describe.concurrent('departures', () => {
  beyond('the first probe comes at the initial delay, not a period later', async () => {
    const pod = await Pod.create({
      containers: [
        container('it', IDLE, { startupProbe: exec('true', { initialDelaySeconds: 5, periodSeconds: 300 }) }),
      ],
    });
    await pod.until('running', (p) => running(p, 'it'));
    await pod.until('Ready', ready, 10);
  });

  beyond('a 500 whose body breaks off is a failure', async () => {
    const web = await target({
      handle: (_, res) => res.writeHead(500, { 'content-length': 99 }).write('half', () => res.destroy()),
    });
    const pod = await Pod.create({ containers: [container('it', IDLE, { livenessProbe: web.probe() })] });
    await pod.until('a restart', (p) => restarts(p, 'it') >= 1, 25);
  });

  beyond('a probe that kills a container leaves its reason in the status', async () => {
    const pod = await Pod.create({
      containers: [container('it', IDLE, { livenessProbe: exec('echo queue stuck; false') })],
    });
    await pod.until(
      'the reason',
      (p) => /liveness probe.*queue stuck/is.test(status(p, 'it').lastState?.terminated?.message),
      25,
    );
  });

  beyond('each exit is reported while the pod still terminates', async () => {
    const slow = container('slow', IDLE, { lifecycle: { preStop: { sleep: { seconds: 15 } } } });
    const pod = await Pod.create({ terminationGracePeriodSeconds: 20, containers: [container('quick'), slow] });
    await pod.until('Ready', ready);
    await sleep(1);
    await pod.delete();
    await pod.until(
      'quick has ended',
      (p) => status(p, 'quick').state.terminated && running(p, 'slow') && notReady(p),
      8,
    );
  });

  beyond('deletion interrupts a postStart hook', async () => {
    const pod = await Pod.create({
      containers: [
        container('it', IDLE, {
          lifecycle: { postStart: { exec: { command: ['sh', '-c', 'touch /t/hook; sleep 999'] } } },
        }),
      ],
    });
    await eventually('the hook runs', () => pod.has('hook'));
    await pod.delete();
    await pod.gone(15);
  });

  beyond('a sidecar that dies while the main container drains is restarted', async () => {
    const proxy = sidecar(
      'proxy',
      'echo up >>/t/ups; trap "exit 0" TERM; until rm /t/die 2>/dev/null; do sleep 0.2; done; exit 1',
    );
    const main = container('main', IDLE, { lifecycle: { preStop: { sleep: { seconds: 15 } } } });
    const pod = await Pod.create({ terminationGracePeriodSeconds: 25, initContainers: [proxy], containers: [main] });
    await pod.until('Ready', ready);
    await pod.delete();
    await sleep(2);
    pod.touch('die');
    await eventually('a second run', () => pod.lines('ups').length === 2, 10);
    await pod.gone();
  });

  beyond('a pod sets its own back-off', async () => {
    const annotations = { 'podwright/restart-backoff': JSON.stringify({ initialSeconds: 1, maxSeconds: 2 }) };
    const pod = await Pod.create({ containers: [container('it', 'echo run >>/t/runs; exit 1')] }, { annotations });
    await eventually('a first run', () => pod.has('runs'));
    const start = now();
    await eventually('six runs', () => pod.lines('runs').length >= 6, 25);
    assert.ok(now() - start > 5, 'no back-off at all');
  });
});
