import { buffer } from 'node:stream/consumers';
import { PodwrightError } from '@podwright/contracts';
import { expect, it } from 'vitest';
import { startServer } from './server.test-kit';

it("gives a plugin's route its parameters, query, user and body", async () => {
  const echo = async ({ params, query, user, request }) => ({
    status: 201,
    json: [params, query.getAll('q'), user.name, [...(await buffer(request))]],
  });
  const { get } = await startServer({ routes: { 'PUT /w/:name/*': echo } });
  const { status, headers, body } = await get('/w/a%20b/c/d?q=1&q=a?b', { method: 'PUT', body: Buffer.of(0, 255) });
  expect([status, headers['content-type']]).toEqual([201, 'application/json']);
  expect(JSON.parse(body)).toEqual([{ name: 'a b', '*': 'c/d' }, ['1', 'a?b'], 'system:anonymous', [0, 255]]);
  expect((await get('/w/%zz', { method: 'PUT' })).status).toBe(400);
  expect(await get('/w/a')).toMatchObject({ status: 405, headers: { allow: 'PUT' } });
});

it('prefers the most specific route, whatever the order', async () => {
  const keys = ['/*', '/w/*', '/w/:name', 'POST /w/:name', 'GET /w/a', 'GET /w'];
  const { get } = await startServer({ routes: Object.fromEntries(keys.map((key) => [key, () => key])) });
  const asked = ['GET /x', 'GET /w/a/b', 'PATCH /w/a', 'POST /w/a', 'GET /w/a', 'GET /w'].map((each) =>
    each.split(' '),
  );
  expect(await Promise.all(asked.map(async ([method, path]) => (await get(path, { method })).body))).toEqual(keys);
  expect((await get('/healthz')).body).toBe('ok');
});

it.each([
  ['/text', () => 'hi', 200, 'text/plain; charset=utf-8', 'hi'],
  ['/metrics/mine', () => 'up 1\n', 200, 'text/plain; version=0.0.4; charset=utf-8', 'up 1\n'],
  ['/bytes', () => ({ body: Buffer.from('x') }), 200, 'application/octet-stream', 'x'],
  ['/typed', () => ({ body: 'a', headers: { 'content-type': 'text/csv' } }), 200, 'text/csv', 'a'],
  ['/nothing', () => {}, 204, undefined, ''],
  ['/streamed', ({ response }) => void response.write('part'), 200, undefined, 'part'],
  ['/late', ({ response }) => void response.end('all').write('more'), 200, undefined, 'all'],
])('sends what %s returns or writes', async (path, route, ...expected) => {
  const { status, headers, body } = await (await startServer({ routes: { [path]: route } })).get(path);
  expect([status, headers['content-type'], body]).toEqual(expected);
});

it.each([
  ['throws', () => Promise.reject(new Error('oops')), 500],
  ['throws a coded error', () => Promise.reject(new PodwrightError('not-found', 'no widget')), 404],
  ['returns a bad header', () => ({ headers: { a: 'b\r\nc: d' } }), 500],
  ['returns a bad status', () => ({ status: 7 }), 500],
  ['returns bare data', () => ({ w0: 'web' }), 500],
])('fails only the request of a route that %s', async (_, route, status) => {
  const { get, warnings } = await startServer({ routes: { '/w': route } });
  expect((await get('/w')).status).toBe(status);
  expect(warnings).toEqual(status === 500 ? ['A route failed'] : []);
  expect((await get('/pods')).status).toBe(200);
});

it('calls no route for a caller who is unknown, or lacks the right', async () => {
  const called = [];
  const { get } = await startServer({
    routes: { '/*': ({ request }) => void called.push(request.url) },
    authentication: { reviewToken: async () => ({ name: 'me', groups: [] }) },
    authorization: { reviewAccess: async ({ subresource }) => subresource === 'configz' },
  });
  const known = { headers: { authorization: 'Bearer t' } };
  const replies = [await get('/configz'), await get('/widgets', known), await get('/configz', known)];
  expect(replies.map(({ status }) => status)).toEqual([401, 403, 204]);
  expect(called).toEqual(['/configz']);
});
