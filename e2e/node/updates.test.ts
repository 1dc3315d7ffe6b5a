// Statuses that only a real API server can be trusted to accept.
import { describe, expect, it } from 'vitest';
import {
  api,
  condition,
  container,
  exec,
  IDLE,
  phase,
  Pod,
  PODS,
  ready,
  restarts,
  running,
  status,
  useAgent,
} from '../kit';

useAgent();

describe.concurrent('on a cluster', () => {
  it('resizes a container in place, but not beyond the node', async () => {
    const resources = (memory: string) => ({ resources: { requests: { memory }, limits: { memory } } });
    const pod = await Pod.create({ containers: [container('app', IDLE, resources('64Mi'))] });
    const resize = (memory: string) =>
      api('PATCH', `${PODS}/${pod.name}/resize`, { spec: { containers: [{ name: 'app', ...resources(memory) }] } });
    await pod.until('Ready', ready);
    await resize('64Ti');
    const { pod: refused } = await pod.until('an answer', (p) => condition(p, 'PodResizePending'));
    expect(condition(refused, 'PodResizePending').reason).toBe('Infeasible');
    expect(status(refused, 'app')).toMatchObject(resources('64Mi'));

    await resize('96Mi');
    const isSettled = (p) => !condition(p, 'PodResizePending') && !condition(p, 'PodResizeInProgress');
    const { pod: resized } = await pod.until(
      '96Mi',
      (p) => status(p, 'app')?.resources?.limits.memory === '96Mi' && isSettled(p),
    );
    expect(status(resized, 'app')).toMatchObject({ ready: true, restartCount: 0, ...resources('96Mi') });
  });

  it('restarts a container of a Never pod for a new image', async () => {
    const pod = await Pod.create({ restartPolicy: 'Never', containers: [container('app')] });
    await pod.until('Ready', ready);
    await api('PATCH', `${PODS}/${pod.name}`, { spec: { containers: [{ name: 'app', image: 'lab.test/pause:1' }] } });
    await pod.until('restarted', (p) => restarts(p, 'app') === 1 && ready(p));
  });

  it('restarts under OnFailure a container that a probe killed, though it exits 0', async () => {
    const livenessProbe = exec('! rm /t/sick', { failureThreshold: 1 });
    const pod = await Pod.create({
      restartPolicy: 'OnFailure',
      containers: [container('app', IDLE, { livenessProbe })],
    });
    await pod.until('Ready', ready);
    pod.touch('sick');
    const { pod: after } = await pod.until('restarted', (p) => restarts(p, 'app') === 1 && running(p, 'app'));
    expect(status(after, 'app').lastState.terminated).toMatchObject({
      exitCode: 0,
      message: expect.stringMatching(/liveness/),
    });
  });

  it('reports an OOM kill', async () => {
    const fields = {
      command: ['dd', 'if=/dev/zero', 'of=/dev/null', 'bs=256M'],
      resources: { limits: { memory: '32Mi' } },
    };
    const pod = await Pod.create({ restartPolicy: 'Never', containers: [container('app', '', fields)] });
    const { pod: ended } = await pod.until('Failed', phase('Failed'));
    expect(status(ended, 'app').state.terminated).toMatchObject({ exitCode: 137, reason: 'OOMKilled' });
  });
});
