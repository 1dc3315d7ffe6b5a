import { expect, it } from 'vitest';
import { api, condition, container, eventually, NODE, PODS, ready, status } from '../kit';
import { bootId, readyPod, sh, SLOW, startAgent, useNode, write } from './guest.test-kit';

useNode({ shutdownGracePeriod: '120s', shutdownGracePeriodCriticalPods: '60s' });

/** It takes a while to stop, and leaves its name in a file that outlives the boot. */
const slowToStop = (name: string, seconds: number) => ({
  terminationGracePeriodSeconds: 60,
  containers: [
    container('main', `trap 'sleep ${seconds}; echo ${name} >>/order/stopped; exit 3' TERM; sleep 9999 & wait`, {
      volumeMounts: [{ name: 'order', mountPath: '/order' }],
    }),
  ],
  volumes: [{ name: 'order', hostPath: { path: '/var/order', type: 'DirectoryOrCreate' } }],
});

it('holds a power-off until pods have stopped by priority, and runs static pods again after the boot', async () => {
  const spec = { ...slowToStop('critical', 0), priorityClassName: 'system-node-critical', priority: 2_000_001_000 };
  const manifest = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'critical' }, spec };
  await write('/etc/kubernetes/manifests/critical.json', JSON.stringify(manifest));
  await startAgent();
  const mirror = () => api('GET', `${PODS}/critical-${NODE}`);
  const pod = await readyPod(slowToStop('ordinary', 8));
  await eventually('the static pod is Ready', async () => ready(await mirror()), SLOW, 0.5);
  const first = status(await mirror(), 'main').containerID;
  await expect.poll(() => sh('systemd-inhibit --list')).toMatch(/podwright.*shutdown.*delay/);

  const boot = await bootId();
  await sh('systemctl poweroff');
  await eventually('the guest has booted again', async () => (await bootId()) !== boot, 2 * SLOW, 2);

  // No agent has run since, so the API server was told all this before the power went.
  expect(await sh('cat /var/order/stopped')).toBe('ordinary\ncritical');
  for (const stopped of [pod.current, await mirror()]) {
    expect(stopped.status).toMatchObject({ phase: 'Failed', reason: 'Terminated' });
    expect(status(stopped, 'main').state.terminated.exitCode).toBe(3);
  }
  expect(pod.history.some((version) => condition(version.pod, 'DisruptionTarget'))).toBe(true);

  await sh('systemctl start containerd');
  await startAgent();
  const runsAgain = (version) => ready(version) && status(version, 'main').containerID !== first;
  await eventually('the static pod runs again', async () => runsAgain(await mirror()), SLOW, 0.5);
  expect(pod.current.status.phase).toBe('Failed');
});
