import { expect, it } from 'vitest';
import { spdyHeaders, startServer, webPod } from './server.test-kit';

it('lists the pods, and serves the metrics that it is given', async () => {
  const { get } = await startServer({ metrics: { '/metrics/probes': async () => 'up 1\n' } });
  expect(JSON.parse((await get('/pods/')).body)).toEqual({
    kind: 'PodList',
    apiVersion: 'v1',
    metadata: {},
    items: [webPod().pod],
  });
  expect(await get('/metrics/probes')).toMatchObject({
    body: 'up 1\n',
    headers: { 'content-type': expect.stringContaining('version=0.0.4') },
  });
  expect((await get('/metrics/cadvisor')).status).toBe(404);
  expect(await get('/pods', { method: 'DELETE' })).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
});

it('serves /healthz, and nothing else, to anyone on the plain port', async () => {
  const { server } = await startServer({ authentication: {}, healthz: { host: '127.0.0.1', port: 0 } });
  const get = (path) => fetch(`http://127.0.0.1:${server.ports().healthz}${path}`);
  expect(await (await get('/healthz')).text()).toBe('ok');
  expect((await get('/pods')).status).toBe(404);
});

it('keeps callers out of pods when debugging handlers are off', async () => {
  const { get } = await startServer({ debuggingHandlers: false });
  expect((await get('/containerLogs/default/web/app')).status).toBe(405);
  expect((await get('/exec/default/web/app?command=id&output=1', { headers: spdyHeaders() })).status).toBe(405);
  expect((await get('/pods')).status).toBe(200);
});

it('says which port is taken', async () => {
  const { port } = await startServer();
  await expect(startServer({ healthz: { host: '127.0.0.1', port } })).rejects.toMatchObject({
    code: 'conflict',
    message: expect.stringContaining(`127.0.0.1:${port}: it is in use`),
  });
});

it('prefers a pod to the predecessor that shares its name', async () => {
  const leaving = { ...webPod({ containerID: 'test://old' }), stage: 'terminating' as const };
  const logs = async function* (id) {
    yield { timestamp: '', stream: 'stdout' as const, data: Buffer.from(id) };
  };
  const { get } = await startServer({ pods: [leaving, webPod(), leaving], runtime: { logs } });
  expect((await get('/containerLogs/default/web/app')).body).toBe('c1');
});

it('takes a command of almost 1 MiB, as the kubelet does', async () => {
  const { get } = await startServer({ routes: { '/length': ({ query }) => String(query.get('command').length) } });
  expect((await get(`/length?command=${'x'.repeat(1_040_000)}`)).body).toBe('1040000');
});
