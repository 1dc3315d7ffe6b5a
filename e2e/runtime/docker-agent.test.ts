import { rmSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  api,
  container,
  daemon,
  eventually,
  exec,
  IDLE,
  NODE,
  notReady,
  Pod,
  ready,
  restarts,
  running,
  sidecar,
  status,
  useAgent,
  WEB,
} from '../kit';
import { docker } from './runtime.test-kit';

const dockerd = daemon('dockerd');
const every = { periodSeconds: 1, timeoutSeconds: 5 };
const runningIn = async (pod) =>
  (await docker('ps', '-q', '--filter', `label=io.kubernetes.pod.name=${pod.name}`)).split('\n');

describe('an agent on Docker', () => {
  useAgent({ env: { PODWRIGHT_DOCKER_RELAY: '1' }, config: { nodeStatusUpdateFrequency: '1s' } });

  it('probes through relayed ports, and fails a TCP probe of a closed port although the relay accepts', async () => {
    const late = `until [ -e /t/listen ]; do sleep 0.1; done; httpd -p 9090; ${IDLE}`;
    const pod = await Pod.create({
      containers: [
        container('web', WEB, {
          ports: [{ name: 'http', containerPort: 8080 }],
          readinessProbe: { httpGet: { port: 'http' }, ...every },
        }),
        container('late', late, { readinessProbe: { tcpSocket: { port: 9090 }, ...every } }),
      ],
    });
    await pod.until('web is ready', (p) => status(p, 'web').ready);
    expect(await docker('ps', '--format', '{{.Ports}}')).toMatch(/127\.0\.0\.1:\d+->9090/);
    await pod.event('Unhealthy', /Readiness probe failed/);
    await pod.stays('the closed port keeps it unready', notReady, 1);
    pod.always('it was never ready', notReady);
    pod.touch('listen');
    await pod.until('it is ready', ready);
    await pod.delete(0);
  });

  async function restartDaemon(signal) {
    await dockerd.stop(signal);
    const isReady = async () =>
      (await api('GET', `/api/v1/nodes/${NODE}`)).status.conditions.find(({ type }) => type === 'Ready').status ===
      'True';
    await eventually('the node is not Ready', async () => !(await isReady())).finally(dockerd.start);
    await eventually('the node is Ready again', isReady);
  }

  const spec = {
    initContainers: [sidecar('side', `echo >>/t/side x; ${IDLE}`)],
    containers: [
      container('app', `echo >>/t/app x; ${IDLE}`, { livenessProbe: exec('true', { failureThreshold: 1 }) }),
    ],
  };

  it('restarts no container when a daemon with live restore restarts, and hears of exits afterwards', async (test) => {
    const setLiveRestore = async (on) => {
      writeFileSync('/etc/docker/daemon.json', JSON.stringify({ 'live-restore': on }));
      dockerd.signal('SIGHUP');
      await eventually(
        'it is reloaded',
        async () => (await docker('info', '-f', '{{.LiveRestoreEnabled}}')) === String(on),
      );
    };
    await setLiveRestore(true);
    test.onTestFinished(() => setLiveRestore(false).then(() => rmSync('/etc/docker/daemon.json')));
    const pod = await Pod.create(spec);
    await pod.until('it is ready', ready);
    const from = pod.history.length - 1;
    const before = await runningIn(pod);

    await restartDaemon('SIGTERM');
    pod.always('it stays ready', ready, from);
    expect(await runningIn(pod)).toEqual(before);
    await docker('kill', status(pod.current, 'app').containerID.replace('docker://', ''));
    await pod.until('the exit is acted on', (p) => restarts(p, 'app') === 1 && running(p, 'app'), 8);
    await pod.delete();
    await pod.gone();
  });

  it('brings each container back exactly once when a daemon without it restarts', async () => {
    // This one keeps the daemon shutting down for a while after the other's containers have stopped.
    const slow = await Pod.create({ containers: [container('app', 'trap "sleep 3; exit" TERM; sleep 999 & wait')] });
    const pod = await Pod.create(spec);
    await Promise.all([pod, slow].map((each) => each.until('it is ready', ready)));
    await eventually('both have begun', () => pod.has('app') && pod.has('side'));
    await restartDaemon('SIGTERM');
    const isBack = (p) => ready(p) && restarts(p, 'app') === 1 && restarts(p, 'side') === 1;
    await pod.until('it is back', isBack);
    await pod.stays('it is back once', isBack, 2);
    expect([pod.lines('side').length, pod.lines('app').length, (await runningIn(pod)).length]).toEqual([2, 2, 3]);
  });
});
