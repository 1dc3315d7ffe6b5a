import * as http from 'node:http';
import * as net from 'node:net';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { listen, startApiServer } from './api-server.test-kit';
import { connect, until } from './client.test-kit';
import { linesOf } from './transport/lines';

const PODS = '/api/v1/pods';
const WATCH = `${PODS}?watch=true&resourceVersion=0`;

describe.each([
  ['HTTP/2', false],
  ['HTTP/1.1', true],
])('over %s', (_, http1) => {
  it('reuses its connection', async () => {
    const { api, server } = await connect({ http1 });
    for (let i = 0; i < 5; i++) await api.request('GET', PODS);
    expect(server.sockets.size).toBe(1);
  });

  it('turns a refusal into a coded error, with the wait that it asks for', async () => {
    const { api, server } = await connect({ http1 });
    server.intercept(/./, () => [429, { message: 'slow down' }, { 'retry-after': '3' }]);
    await expect(api.request('GET', `${PODS}?a=b`)).rejects.toMatchObject({
      code: 'unavailable',
      retryAfterMs: 3000,
      message: 'The API server answered 429 to GET /api/v1/pods: slow down',
    });
  });

  it('does not quote an answer that was cut off', async () => {
    const { api, server } = await connect({ http1 });
    server.intercept(/./, (_, response) => (response.end('{"data":hush'), []));
    await expect(api.request('GET', PODS)).rejects.toThrow(/GET \/api\/v1\/pods: its answer is not JSON$/);
  });

  it('gives up on a connection that has silently died, with the watches on it', async () => {
    const server = await startApiServer({ http1 });
    const relay = await listen(
      net.createServer((client) =>
        client.pipe(net.connect(server.port, '127.0.0.1').on('error', () => {})).pipe(client),
      ),
    );
    const { api, clock, signal } = await connect({}, { cluster: { server: `https://127.0.0.1:${relay.port}` } });
    const events = [];
    server.add('pods', { metadata: { name: 'a' } });
    const watched = api.watch(WATCH, (event) => events.push(event), signal).catch(() => 'ended');
    await until(() => expect(events).toHaveLength(1));
    await api.request('GET', PODS);
    relay.sockets.forEach((socket) => socket.unpipe().pause());
    const asked = api.request('GET', PODS, { timeoutMs: 1000 }).catch((error) => error.code);
    await clock.advance(6000);
    expect(await asked).toBe('timeout');
    await watched;
    expect(await api.request('GET', PODS)).toMatchObject({ items: [{}] });
  });

  it('leaves no connection or timer behind', async () => {
    const { api, server, scope, clock } = await connect({ http1 });
    const watched = api.watch(WATCH, () => {}, scope.signal).catch((error) => error.name);
    await until(() => expect(server.watching(/pods/)).toBe(1));
    await api.request('GET', PODS);
    scope.end();
    expect(await watched).toBe('AbortError');
    await until(() => expect([...server.sockets].filter((socket) => !socket.destroyed)).toEqual([]));
    expect(clock.pendingTimers()).toBe(0);
  });
});

it('sends each method, and names each kind of patch', async () => {
  const { api, server } = await connect();
  server.intercept(/./, () => [200, {}]);
  await api.request('PUT', PODS, { body: {} });
  for (const patch of [undefined, 'merge', 'json', 'apply']) await api.request('PATCH', PODS, { body: [], patch });
  expect(server.requests().map(({ method, headers }) => `${method} ${headers['content-type']}`)).toEqual([
    'PUT application/json',
    'PATCH application/strategic-merge-patch+json',
    'PATCH application/merge-patch+json',
    'PATCH application/json-patch+json',
    'PATCH application/apply-patch+yaml',
  ]);
});

it('lets a write wait out a queue and a slow admission webhook', async () => {
  const { api, server, clock } = await connect();
  let answer;
  server.intercept(/POST/, () => new Promise((resolve) => (answer = resolve)));
  const created = api.request('POST', PODS, { body: {} });
  await until(() => expect(answer).toBeDefined());
  await clock.advance(45_000);
  answer([201, { late: true }]);
  expect(await created).toEqual({ late: true });
});

it('opens another connection when watches fill the first', async () => {
  const { api, server, signal } = await connect({ maxStreams: 3 });
  await api.request('GET', PODS);
  await new Promise(setImmediate);
  for (let i = 0; i < 3; i++) api.watch(WATCH, () => {}, signal).catch(() => {});
  await until(() => expect(server.watching(/pods/)).toBe(3));
  await api.request('GET', PODS);
  expect(server.sockets.size).toBe(2);
});

it('keeps the path of the server’s URL, and sends no token in the clear', async () => {
  const { port } = await listen(
    http.createServer(({ url, headers }, response) => response.end(JSON.stringify({ url, headers }))),
  );
  const { api } = await connect({}, { cluster: { server: `http://127.0.0.1:${port}/k8s/` }, user: { token: 'hush' } });
  const seen = await api.request('GET', PODS);
  expect(seen).toMatchObject({ url: '/k8s/api/v1/pods', headers: { host: `127.0.0.1:${port}` } });
  expect(JSON.stringify(seen)).not.toContain('hush');
});

it('finds the same complete lines however a stream is cut', async () => {
  const chunks = fc.array(fc.string({ unit: fc.constantFrom('a', 'é', '\n') }));
  const property = fc.asyncProperty(chunks, async (parts) => {
    const lines = await Readable.from(linesOf(Readable.from(parts))).toArray();
    expect(lines).toEqual(parts.join('').split('\n').slice(0, -1).filter(Boolean));
  });
  await fc.assert(property, { seed: 1 });
});
