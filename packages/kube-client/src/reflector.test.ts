import { expect, it } from 'vitest';
import { connect, until } from './client.test-kit';

async function reflect(arrange = (_) => {}, { http1 = false, ...options } = {}) {
  const node = await connect({ http1 });
  const seen = [];
  const add = (name) => node.server.add('pods', { metadata: { name, managedFields: [] } });
  add('a');
  arrange(node.server);
  node.api.reflect({
    ...options,
    path: '/api/v1/pods',
    replace: (pods) => seen.push(`list ${pods.map(({ metadata }) => metadata.name)}`),
    put: ({ metadata }) => seen.push(`put ${metadata.name}${metadata.managedFields ? ' with managedFields' : ''}`),
    remove: ({ metadata }) => seen.push(`remove ${metadata.name}`),
  });
  return { ...node, seen, add, watching: () => until(() => expect(node.server.watching(/pods/)).toBe(1)) };
}

it('takes up a dropped watch where it left off, with no new list', async () => {
  const { server, seen, add, watching, advanceUntil } = await reflect();
  await watching();
  add('b');
  await until(() => expect(seen).toContain('put b'));
  server.drop();
  server.remove('pods', 'a');
  await advanceUntil(() => expect(seen).toEqual(['list a', 'put b', 'remove a']));
});

it('lists again when a restarted server has forgotten its version', async () => {
  const { server, seen, add, watching, advanceUntil } = await reflect();
  await watching();
  server.muted = true;
  add('b');
  server.restart();
  await advanceUntil(() => expect(seen).toEqual(['list a', 'list a,b']));
});

it('resumes from a bookmark', async () => {
  const bookmark = { type: 'BOOKMARK', object: { metadata: { resourceVersion: '77' } } };
  const { server, seen, advanceUntil } = await reflect((server) => server.intercept(/WATCH/, () => [200, bookmark], 1));
  await advanceUntil(() =>
    expect(server.requests(/WATCH/).map(({ query }) => query.resourceVersion)).toEqual(['1', '77']),
  );
  expect(seen).toEqual(['list a']);
});

it.each([false, true])(
  'keeps a quiet watch until it is overdue, then replaces it alone (HTTP/1.1: %s)',
  async (http1) => {
    const { api, server, seen, add, watching, clock } = await reflect(undefined, { http1 });
    await watching();
    add('b');
    await until(() => expect(seen).toContain('put b'));
    server.muted = true;
    add('c');
    await clock.advance(Number(server.requests(/WATCH/)[0].query.timeoutSeconds) * 1000 + 29_000);
    let answer;
    server.intercept(/POST/, () => new Promise((resolve) => (answer = resolve)));
    const inFlight = api.request('POST', '/api/v1/pods', { body: {} });
    await until(() => expect(answer).toBeDefined());
    expect(server.requests(/WATCH/)).toHaveLength(1);
    await clock.advance(1000);
    await until(() => expect(seen).toContain('put c'));
    answer([201, {}]);
    expect(await inFlight).toEqual({});
  },
);

it('ends with its own signal, and sends its label selector', async () => {
  const ending = new AbortController();
  const { server, watching } = await reflect(undefined, { signal: ending.signal, labelSelector: 'a=b' });
  await watching();
  ending.abort();
  await until(() => expect(server.watching(/pods/)).toBe(0));
  expect(server.requests().map(({ query }) => query.labelSelector)).toEqual(['a=b', 'a=b']);
});

it('waits as long as a 429 asks', async () => {
  const tooMany = () => [429, undefined, { 'retry-after': '2' }];
  const { seen, clock, advanceUntil } = await reflect((server) => server.intercept(/GET/, tooMany, 1));
  await advanceUntil(() => expect(seen).toEqual(['list a']));
  expect(clock.monotonic()).toBeGreaterThanOrEqual(2000);
});

it.each([
  ['hangs up at once', (_, response) => (response.end(), [])],
  ['sends nonsense', () => [200, { type: 'ADDED' }]],
])('backs off from a server that %s, and warns once', async (_, answer) => {
  const { server, clock, advanceUntil, warnings } = await reflect((server) => server.intercept(/WATCH/, answer));
  await advanceUntil(() => expect(server.requests(/WATCH/).length).toBeGreaterThanOrEqual(7));
  expect(clock.monotonic()).toBeGreaterThan(2000);
  expect(warnings).toEqual([expect.stringContaining('Cannot watch /api/v1/pods')]);
});
