import http2 from 'node:http2';
import { describe, expect, it } from 'vitest';
import { probe } from '../index';
import { raw, web } from '../peers.test-kit';
import { firstAttempt } from '../prober.test-kit';

const patient = { timeoutMs: 20_000 };
const HEALTH = JSON.stringify({
  status: 'DOWN',
  parts: [
    { name: 'db', up: false },
    { name: 'mail', up: true },
  ],
});

function answer(request, response) {
  const [, code, size] = request.url.split('/');
  response.writeHead(+code, { 'Content-Type': 'application/json; charset=utf-8', Location: '/200' });
  response.end(' '.repeat(size ?? 0) + HEALTH);
}

describe.each([
  ['http', undefined],
  ['h2c', http2.createServer],
])('over %s', (scheme, create) => {
  const at = async (path) => `${scheme}://127.0.0.1:${(await web(answer, create)).port}${path}`;

  it.each([
    ['/401', { status: 401 }],
    ['/401', { status: [200, '4xx'] }],
    ['/204', { status: '200-299' }],
    ['/302', { status: { min: 300, max: 302 } }],
    ['/302', { body: 'DOWN' }],
    ['/200/500000', { body: /"mail"/g, json: { parts: [{ up: true }] } }],
    ['/200', { headers: { 'content-type': 'application/json', LOCATION: /^\/2/ } }],
  ])('passes %s with %j', async (path, expected) => {
    expect(await probe(await at(path), { ...patient, expect: expected })).toMatchObject({ status: 'success' });
  });

  it.each([
    ['/200', { status: [401, '5xx'] }, 'expected status 401 or 500-599, got 200'],
    ['/200', { body: 'UP' }, 'expected the body to contain "UP", got "{'],
    ['/200', { body: /^ok/ }, 'expected the body to match /^ok/, got "{'],
    ['/200', { json: { status: 'UP' } }, 'expected status to be "UP", got "DOWN"'],
    ['/200', { json: { parts: [{ name: 'db', up: true }] } }, 'expected parts to contain [{"name":"db","up":true}]'],
    ['/200', { json: { constructor: {} } }, 'got nothing'],
    ['/200/2000000', { json: {} }, 'expected the first 1024 KiB of the body to be JSON'],
    [
      '/200',
      { headers: { 'Content-Type': 'application' } },
      'expected header Content-Type to be "application", got "app',
    ],
  ])('fails %s with %j, and says what came', async (path, expected, words) => {
    const result = await probe({ url: await at(path), expect: expected }, patient);
    expect(result).toMatchObject({ status: 'failure', reason: 'mismatch', output: expect.stringContaining(words) });
    expect(result.body.length).toBeLessThanOrEqual(10_240);
  });

  it("gives a failing reply's body beside the kubelet's output", async () => {
    const output = 'HTTP probe failed with statuscode: 503';
    expect(await probe(await at('/503'), patient)).toMatchObject({ reason: 'status', output, body: HEALTH });
  });

  it.each([
    ['head', '/302', ['HEAD', 'HEAD']],
    ['POST', '/303', ['POST', 'GET']],
    ['POST', '/307', ['POST', 'POST']],
  ])('sends %s through %s', async (method, path, sent) => {
    const { port, requests } = await web(answer, create);
    expect((await probe(`${scheme}://127.0.0.1:${port}${path}`, { ...patient, method })).status).toBe('success');
    expect(requests.map((request) => request.method)).toEqual(sent);
  });
});

it('gives as much of a failing body as came', async () => {
  const port = await raw((socket) => socket.write('HTTP/1.1 503 No\r\nContent-Length: 99\r\n\r\ndb is down'));
  expect(await probe(`http://127.0.0.1:${port}`, patient)).toMatchObject({ reason: 'status', body: 'db is down' });
});

it("lays a Probe's expectation over the call's", async () => {
  const { port } = await web(answer);
  const target = { httpGet: { port, path: '/401' }, expect: { status: 401 } };
  const { output } = await probe(target, { ...patient, expect: { status: 200, body: 'UP' } });
  expect(output).toContain('to contain "UP"');
});

it.each([
  [{ expect: { status: [] } }, 'expect.status'],
  [{ expect: { status: '299-200' } }, 'expect.status'],
  [{ expect: { json: { status: undefined } } }, 'expect.json: must be plain JSON'],
  [{ expect: { bodies: 'a' } }, 'expect.bodies: unknown field'],
  [{ method: 'GET / HTTP/1.1\r\n' }, 'method: must be'],
  [{ method: 'HEAD', expect: { body: 'a' } }, 'HEAD'],
  [{ url: 'tcp:1', expect: {} }, 'only for an HTTP target'],
])('throws at once for %j', (fields, message) => {
  expect(() => probe({ url: 'http://127.0.0.1:1', ...fields })).toThrow(message);
});

it("in an agent, quotes a reply only if it is the pod's own", async () => {
  const { port } = await web(answer);
  const httpGet = { port, host: '127.0.0.1', path: '/200', expect: { json: { status: 'UP' } } };
  expect((await firstAttempt({ httpGet })).output).toContain('got "DOWN"');
  const foreign = await firstAttempt({ httpGet }, { target: { addresses: ['127.0.0.2'] } });
  expect(foreign.reason).toBe('mismatch');
  expect(JSON.stringify(foreign)).not.toContain('DOWN');
});
