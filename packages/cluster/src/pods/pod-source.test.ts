import { expect, it } from 'vitest';
import { boundPod, startCluster, until } from '../cluster.test-kit';

const names = (pods) => pods.map(({ metadata }) => metadata.name);

it('feeds this node’s pods, but no mirror pod', async () => {
  const mirror = (name) => boundPod({ name, annotations: { 'kubernetes.io/config.mirror': 'x' } });
  const { server, feed, watching } = await startCluster({}, ({ server }) => {
    server.add('pods', boundPod());
    server.add('pods', mirror('static'));
    server.add('pods', { ...boundPod({ name: 'elsewhere' }), spec: { nodeName: 'other' } });
  });
  await watching();
  server.add('pods', mirror('later'));
  server.add('pods', boundPod({ name: 'new' }));
  server.remove('pods', 'web');
  await until(() => expect(names(feed.remove.mock.calls.flat())).toEqual(['web']));
  expect(feed.replace.mock.calls.flat().map(names)).toEqual([['web']]);
  expect(names(feed.put.mock.calls.flat())).toEqual(['new']);
});

it('feeds what others change, and not the echo of a status', async () => {
  const { server, feed, watching } = await startCluster({}, ({ server }) => server.add('pods', boundPod()));
  await watching();
  server.patch('pods', 'web', { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } });
  const changes = [
    server.patch('pods', 'web', { status: { conditions: [{ type: 'example.com/gate', status: 'True' }] } }),
    server.patch('pods', 'web', { metadata: { annotations: { a: 'b' } } }),
    server.patch('pods', 'web', { spec: { activeDeadlineSeconds: 5 } }),
  ];
  await until(() => expect(feed.put.mock.calls.flat()).toEqual(changes));
});

it('starts while the API server does not answer, and reports only once it does', async () => {
  let recover;
  const { server, feed, advanceUntil } = await startCluster({}, ({ server }) => {
    recover = server.intercept(/./, () => [503]);
  });
  await advanceUntil(() => expect(server.requests(/pods/).length).toBeGreaterThan(2));
  expect(feed.replace).not.toHaveBeenCalled();
  recover();
  await advanceUntil(() => expect(feed.replace).toHaveBeenCalledWith([]));
});

it('does not let a pod from the API server pass as a static one', async () => {
  const claiming = (name) => boundPod({ name, annotations: { 'kubernetes.io/config.source': 'file', a: 'b' } });
  const { server, feed, watching } = await startCluster({}, ({ server }) => server.add('pods', claiming('listed')));
  await watching();
  server.add('pods', claiming('watched'));
  await until(() => expect(feed.put).toHaveBeenCalled());
  expect(
    [...feed.replace.mock.calls, ...feed.put.mock.calls].flat(2).map(({ metadata }) => metadata.annotations),
  ).toEqual(Array(2).fill({ 'kubernetes.io/config.source': 'api', a: 'b' }));
});

it('lists its pods before it has started, and registers nothing', async () => {
  await startCluster({}, async ({ server, cluster, host }) => {
    server.add('pods', boundPod());
    server.add('pods', boundPod({ name: 'static', annotations: { 'kubernetes.io/config.mirror': 'x' } }));
    expect(names(await cluster.sources[0].list(host, host.signal))).toEqual(['web']);
    expect(server.requests().map(({ line }) => line)).toEqual(['GET /api/v1/pods']);
    await until(() => expect([...server.sockets].filter((socket) => !socket.destroyed)).toEqual([]));
  });
});
