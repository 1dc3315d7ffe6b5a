import { expect, it, vi } from 'vitest';
import { boundPod, startCluster, until } from '../cluster.test-kit';

const [web, db] = [boundPod(), boundPod({ name: 'db' })];

async function start() {
  const node = await startCluster({}, ({ server }) =>
    server.add('secrets', { metadata: { name: 'key', namespace: 'default' }, data: { a: 'b2xk' } }),
  );
  for (const each of [web, db]) await node.publish(each, {});
  const { objects } = node.cluster;
  return { ...node, objects, read: (pod, name = 'key') => objects.get('Secret', name, pod, node.signal) };
}

it('shares one watch between pods, and drops it with the last', async () => {
  const { server, read, publish, forget, settle } = await start();
  expect(await Promise.all([read(web), read(db), read(web)])).toMatchObject(Array(3).fill({ data: { a: 'b2xk' } }));
  await publish(web, {}, { stage: 'finished' });
  await settle();
  expect(server.requests(/secrets/).map(({ query }) => query.fieldSelector)).toEqual(
    Array(2).fill('metadata.name=key'),
  );
  expect(server.watching(/secrets/)).toBe(1);
  forget(db);
  await until(() => expect(server.watching(/secrets/)).toBe(0));
});

it('keeps no watch for a pod that is gone', async () => {
  const { server, read, settle } = await start();
  await read(boundPod({ name: 'gone' }));
  await settle();
  expect(server.watching(/secrets/)).toBe(0);
});

it('tells a follower when an object comes, changes and goes', async () => {
  const { server, objects, read, signal } = await start();
  const changed = vi.fn();
  objects.follow('Secret', 'late', web, changed, signal);
  expect(await read(web, 'late')).toBeUndefined();
  const steps = [
    () => server.add('secrets', { metadata: { name: 'late', namespace: 'default' } }),
    () => server.patch('secrets', 'late', { data: { a: 'bmV3' } }),
    () => void server.remove('secrets', 'late'),
  ];
  for (const step of steps) {
    changed.mockClear();
    const expected = step();
    await until(() => expect(changed).toHaveBeenCalledOnce());
    expect(await read(web, 'late')).toEqual(expected);
  }
});

it('asks again at once after the 403 that a new pod gets', async () => {
  const { server, read } = await start();
  server.intercept(/secrets/, () => [403], 2);
  await expect(read(web)).rejects.toMatchObject({ code: 'permission-denied' });
  await expect(read(web)).rejects.toMatchObject({ code: 'permission-denied' });
  expect(await read(web)).toMatchObject({ data: { a: 'b2xk' } });
});

it('gives what it has read while the API server is away', async () => {
  const { server, read } = await start();
  await read(web);
  server.intercept(/./, () => [503]);
  server.drop();
  expect(await read(db)).toMatchObject({ data: { a: 'b2xk' } });
  await expect(read(db, 'other')).rejects.toMatchObject({ code: 'unavailable' });
});

it('gives a namespace’s Services, and the cluster’s own', async () => {
  const { server, objects, signal } = await start();
  const add = (namespace, name) =>
    server.add('services', { metadata: { namespace, name }, spec: { clusterIP: '10.0.0.1' } });
  const names = async (namespace) =>
    (await objects.services(boundPod({ namespace }), signal)).map((s) => s.metadata.name);
  add('default', 'kubernetes');
  add('default', 'web');
  add('shop', 'cart');
  expect(await names('default')).toEqual(['kubernetes', 'web']);
  expect(await names('shop')).toEqual(['kubernetes', 'cart']);
  server.remove('services', 'cart');
  await until(async () => expect(await names('shop')).toEqual(['kubernetes']));
});

it('asks for a token that is bound to the pod', async () => {
  const { server, objects, signal } = await start();
  server.intercept(/token/, () => [201, { status: { token: 't', expirationTimestamp: '2030-01-01T01:00:00Z' } }]);
  const token = await objects.token({ audience: 'vault', expirationSeconds: 3600 }, web, signal);
  expect(token).toEqual({ token: 't', expiresAt: Date.UTC(2030, 0, 1, 1) });
  expect(server.requests(/POST \/api\/v1\/namespaces\/default\/serviceaccounts\/default\/token/)[0].body.spec).toEqual({
    audiences: ['vault'],
    expirationSeconds: 3600,
    boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name: 'web', uid: web.metadata.uid },
  });
});
