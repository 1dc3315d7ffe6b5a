import { expect, it } from 'vitest';
import { startCluster } from './cluster.test-kit';

it('says who holds a token, and rejects when the API server cannot say', async () => {
  const { server, cluster, signal } = await startCluster();
  const { reviewToken } = cluster;
  const answers = {
    good: [201, { status: { authenticated: true, user: { username: 'ann', groups: ['ops'] } } }],
    bad: [201, { status: { user: {}, error: 'invalid bearer token' } }],
  };
  server.intercept(/tokenreviews/, ({ body }) => answers[body.spec.token] ?? [500]);
  expect(await reviewToken('good', signal)).toEqual({ name: 'ann', groups: ['ops'] });
  expect(await reviewToken('bad', signal)).toBeUndefined();
  await expect(reviewToken('other', signal)).rejects.toMatchObject({ code: 'unavailable' });
});

it('asks about a subresource of this very node', async () => {
  const { server, cluster, signal } = await startCluster();
  server.intercept(/accessreviews/, ({ body }) => [201, { status: { allowed: body.spec.groups.includes('ops') } }]);
  const may = (group) =>
    cluster.reviewAccess({ user: { name: 'ann', groups: [group] }, verb: 'get', subresource: 'proxy' }, signal);
  expect([await may('ops'), await may('guests')]).toEqual([true, false]);
  expect(server.requests(/accessreviews/)[0].body.spec).toMatchObject({
    user: 'ann',
    resourceAttributes: { verb: 'get', resource: 'nodes', subresource: 'proxy', name: 'edge' },
  });
});
