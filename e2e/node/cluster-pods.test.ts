import { describe, expect, it } from 'vitest';
import {
  api,
  condition,
  container,
  eventually,
  exec,
  IDLE,
  IMAGE,
  kubectl,
  NAMESPACE,
  NODE,
  phase,
  Pod,
  PODS,
  ready,
  status,
  uniqueName,
  useAgent,
} from '../kit';

useAgent();

const readyPod = async (spec = {}, metadata = {}) => {
  const pod = await Pod.create({ containers: [container('main')], ...spec }, metadata);
  await pod.until('Ready', ready);
  return pod;
};

describe.concurrent('statuses', () => {
  it('puts an overwritten status right, and keeps a condition of someone else', async () => {
    const pod = await readyPod();
    const { podIP, podIPs, containerStatuses } = pod.current.status;
    const { metadata } = await api('PATCH', `${PODS}/${pod.name}/status`, {
      status: {
        message: 'overwritten',
        podIP: '192.0.2.1',
        podIPs: [{ ip: '192.0.2.1' }, { $patch: 'replace' }],
        containerStatuses: [{ ...containerStatuses[0], ready: false }],
        conditions: [
          { type: 'Ready', status: 'False', reason: 'Overwritten' },
          { type: 'example.com/theirs', status: 'True' },
        ],
      },
    });
    const isLater = (p) => Number(p.metadata.resourceVersion) > Number(metadata.resourceVersion);
    const { pod: repaired } = await pod.until('put right', isLater, 10);
    expect(repaired.status).toMatchObject({ podIP, podIPs, containerStatuses });
    expect(repaired.status.message).toBeUndefined();
    expect(condition(repaired, 'Ready').status).toBe('True');
    expect(condition(repaired, 'Ready').reason).toBeUndefined();
    expect(condition(repaired, 'example.com/theirs').status).toBe('True');
  });

  it('publishes the final status before it deletes the pod', async () => {
    const pod = await readyPod({
      containers: [container('main', 'trap "exit 7" TERM; touch /t/up; sleep 9999 & wait')],
    });
    await eventually('the trap is set', () => pod.has('up'));
    await pod.delete();
    const { pod: last } = await pod.gone();
    expect(last.status.phase).toBe('Failed');
    expect(status(last, 'main').state.terminated.exitCode).toBe(7);
  });

  it('stops a pod that is deleted by force', async () => {
    const script = 'trap "touch /t/term; exit" TERM; touch /t/up; sleep 9999 & wait';
    const pod = await readyPod({ containers: [container('main', script)] });
    await eventually('the trap is set', () => pod.has('up'));
    await pod.delete(0);
    await eventually('it got SIGTERM', () => pod.has('term'), 15);
  });

  it('finishes a pod that a finalizer holds, as a Job needs', async () => {
    const pod = await readyPod({}, { finalizers: ['example.com/hold'] });
    try {
      await pod.delete();
      await pod.until('left to its finalizer', (p) => p.metadata.deletionGracePeriodSeconds === 0);
      expect(pod.current.status.phase).toMatch(/Succeeded|Failed/);
    } finally {
      await api('PATCH', `${PODS}/${pod.name}`, { metadata: { finalizers: null } });
    }
    await pod.gone();
  });

  it('counts repeats in one event', async () => {
    const pod = await Pod.create({
      containers: [container('main', IDLE, { readinessProbe: exec('echo sick; false') })],
    });
    const repeated = async () => {
      const events = (await pod.events()).filter(({ reason }) => reason === 'Unhealthy');
      return events.some(({ count }) => count >= 3) && events;
    };
    expect(await eventually('three failures', repeated, 40, 0.5)).toMatchObject([{ source: { host: NODE } }]);
  });

  it('runs the ephemeral container of kubectl debug', async () => {
    const pod = await readyPod();
    await kubectl('debug', pod.name, `--image=${IMAGE}`, '--container=look', '--profile=baseline', '--', 'hostname');
    await pod.until('it has run', (p) => p.status.ephemeralContainerStatuses?.[0].state.terminated?.exitCode === 0);
    expect(await kubectl('logs', pod.name, '-c', 'look')).toBe(`${pod.name}\n`);
    expect(ready(pod.current)).toBe(true);
  });
});

describe.concurrent('the objects that pods refer to', () => {
  it('waits for a ConfigMap and a Secret, and follows them', async () => {
    const name = uniqueName('data');
    const copy = 'trap exit TERM; while :; do cat /c/word /s/word >/t/new; mv /t/new /t/seen; sleep 0.2; done';
    const volumeMounts = ['c', 's'].map((volume) => ({ name: volume, mountPath: `/${volume}` }));
    const pod = await Pod.create({
      containers: [container('main', copy, { volumeMounts })],
      volumes: [
        { name: 'c', configMap: { name } },
        { name: 's', secret: { secretName: name } },
      ],
    });
    await pod.event('FailedMount', new RegExp(name));
    await api('POST', `${NAMESPACE}/configmaps`, { metadata: { name }, data: { word: 'a' } });
    await api('POST', `${NAMESPACE}/secrets`, { metadata: { name }, stringData: { word: 'b' } });
    await eventually('the first words', () => pod.read('seen') === 'ab');
    await api('PATCH', `${NAMESPACE}/configmaps/${name}`, { data: { word: 'c' } });
    await api('PATCH', `${NAMESPACE}/secrets/${name}`, { stringData: { word: 'd' } });
    await eventually('the new words', () => pod.read('seen') === 'cd', 15);
  });

  it('projects a token that is bound to the pod, for its audience', async () => {
    const sources = [{ serviceAccountToken: { path: 'token', audience: 'vault', expirationSeconds: 600 } }];
    const volumeMounts = [{ name: 'token', mountPath: '/token' }];
    const pod = await Pod.create({
      restartPolicy: 'Never',
      containers: [container('main', 'cat /token/token >/t/token', { volumeMounts })],
      volumes: [{ name: 'token', projected: { sources } }],
    });
    await pod.until('Succeeded', phase('Succeeded'));
    const spec = { token: pod.read('token'), audiences: ['vault'] };
    const { user } = (await api('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec })).status;
    expect(user.username).toBe('system:serviceaccount:default:default');
    expect(user.extra['authentication.kubernetes.io/pod-uid']).toEqual([pod.current.metadata.uid]);
  });

  it('gives a container the variables of Services', async () => {
    const name = uniqueName('shop');
    const service = { metadata: { name }, spec: { ports: [{ name: 'web', port: 81 }] } };
    const { clusterIP } = (await api('POST', `${NAMESPACE}/services`, service)).spec;
    const pod = await Pod.create({ restartPolicy: 'Never', containers: [container('main', 'env >/t/env')] });
    await pod.until('Succeeded', phase('Succeeded'));
    await api('DELETE', `${NAMESPACE}/services/${name}`);
    const prefix = name.toUpperCase().replace('-', '_');
    expect(pod.lines('env')).toContain(`${prefix}_SERVICE_HOST=${clusterIP}`);
    expect(pod.lines('env')).toContain(`${prefix}_SERVICE_PORT_WEB=81`);
  });
});
