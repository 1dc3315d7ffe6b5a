import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { probe } from '../index';
import { certificate, CLOSED_PORT, hasIpv6, scratch, web } from '../peers.test-kit';

const shop = certificate('shop.test');
const patient = { timeoutMs: 20_000 };

describe.each([
  ['HTTP/1', '1.1', {}, http.createServer],
  ['HTTPS', '1.1', { scheme: 'HTTPS' }, (handle) => https.createServer(shop, handle)],
  ['HTTP/2 over TLS', '2.0', { scheme: 'HTTPS' }, (handle) => http2.createSecureServer(shop, handle)],
  ['cleartext HTTP/2', '2.0', { protocol: 'HTTP2' }, (handle) => http2.createServer(handle)],
])('%s', (_, version, fields, create) => {
  async function get(handle, more = {}) {
    const { port, requests } = await web(handle, create);
    const result = await probe({ httpGet: { host: '127.0.0.1', port, ...fields, ...more } }, patient);
    return { ...result, port, requests };
  }
  const hostOf = ({ headers }) => headers.host ?? headers[':authority'];

  it.each([
    [200, 'success', 'ok', 'body'],
    [204, 'success', 'ok', ''],
    [302, 'warning', 'redirect', 'Probe terminated redirects, Response body: body'],
    [400, 'failure', 'status', 'HTTP probe failed with statuscode: 400'],
    [503, 'failure', 'status', 'HTTP probe failed with statuscode: 503'],
  ])('takes %i as a %s', async (code, status, reason, output) => {
    const result = await get((_, response) => response.writeHead(code).end(code === 204 ? undefined : 'body'));
    expect(result).toMatchObject({ status, reason, output, requests: [{ httpVersion: version }] });
  });

  it("sends the kubelet's headers", async () => {
    const { requests, port } = await get();
    expect(requests[0].headers).toMatchObject({ 'user-agent': 'kube-probe/1.35', accept: '*/*' });
    expect([hostOf(requests[0]), requests[0].headers['accept-encoding']]).toEqual([`127.0.0.1:${port}`, undefined]);
  });

  it('lets headers override, remove and repeat', async () => {
    const pairs = [
      ['HOST', 'shop.test'],
      ['user-agent', 'mine'],
      ['Accept', ''],
      ['X-A', '1'],
      ['x-a', '2'],
      ['X-B', 'a\u010aX-Added: 1'],
    ];
    const { requests } = await get(undefined, { httpHeaders: pairs.map(([name, value]) => ({ name, value })) });
    const { headers } = requests[0];
    expect([hostOf(requests[0]), headers['user-agent'], headers['x-a']]).toEqual(['shop.test', 'mine', '1, 2']);
    expect([headers.accept, headers['x-added']]).toEqual([undefined, undefined]);
    expect(Buffer.from(headers['x-b'], 'latin1').toString()).toBe('a\u010aX-Added: 1');
  });

  it('reads 10 KiB of a body', async () => {
    const result = await get((_, response) => response.end('x'.repeat(1_000_000)));
    expect([result.status, result.output.length]).toEqual(['success', 10_240]);
  });

  it.each([
    [9, { status: 'success', output: 'there' }],
    [10, { status: 'failure', reason: 'redirect', output: expect.stringMatching(/stopped after 10 redirects$/) }],
  ])('follows nine redirects and no more (%i)', async (hops, expected) => {
    const result = await get(
      ({ url }, response) => {
        const next = Number(url.slice(1)) + 1;
        response.writeHead(next > hops ? 200 : 307, { location: `/${next}` }).end('there');
      },
      { httpHeaders: [{ name: 'Host', value: 'shop.test' }] },
    );
    expect(result).toMatchObject(expected);
    expect(result.requests.map(hostOf)).toEqual(Array(10).fill('shop.test'));
  });

  it.each([
    [200, 'error'],
    [500, 'failure'],
  ])('takes a %i whose body breaks off as an %s', async (code, status) => {
    const result = await get((_, response) => {
      response
        .writeHead(code, { 'content-length': 99 })
        .write('half', () => setTimeout(() => response.destroy(new Error('cut')), 20));
    });
    expect(result.status).toBe(status);
  });
});

it.each([
  ['healthz', '/healthz'],
  ['', '/'],
  ['/a/../b?x=1&y=%20#part', '/a/../b?x=1&y=%20'],
  ['?x=1', '/?x=1'],
  ['/a b/é', '/a%20b/%C3%A9'],
  ['/100%?x', '/100%25%3Fx'],
  ['http://other/x', '/x'],
  ['/x HTTP/1.1\r\nX-Added: 1', '/x%20HTTP/1.1%0D%0AX-Added:%201'],
])('asks for the path %j as %j', async (path, url) => {
  const { port, requests } = await web();
  await probe({ httpGet: { port, path } }, patient);
  expect(requests[0].url).toBe(url);
});

it('follows a redirect to another port and scheme of the same host', async () => {
  const secure = await web(
    (_, response) => response.writeHead(500).end(),
    (handle) => https.createServer(shop, handle),
  );
  const { port } = await web((_, response) =>
    response.writeHead(301, { location: `https://127.0.0.1:${secure.port}/x` }).end(),
  );
  expect(await probe({ httpGet: { host: '127.0.0.1', port } }, patient)).toMatchObject({ reason: 'status' });
});

it.each(['http://[', 'ftp://127.0.0.1/'])('fails on a redirect to %s', async (location) => {
  const { url } = await web((_, response) => response.writeHead(302, { location }).end());
  expect(await probe(url, patient)).toMatchObject({ status: 'failure', reason: 'protocol' });
});

it('opens a fresh connection each time, closes it, and ignores proxy variables', async () => {
  vi.stubEnv('HTTP_PROXY', `http://127.0.0.1:${CLOSED_PORT}`).stubEnv('http_proxy', `http://127.0.0.1:${CLOSED_PORT}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const { url, requests, server } = await web();
  await probe(url, patient);
  await probe(url, patient);
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(2);
  await vi.waitFor(() => expect(server.open.size).toBe(0), 20_000);
});

it.for(['127.0.0.1', '::1'])('finds a server on %s by its address and as localhost', async (host, { skip }) => {
  skip(host === '::1' && !hasIpv6, 'this machine has no IPv6 loopback');
  const { port, requests } = await web(undefined, undefined, { host, port: 0 });
  const authority = `${host === '::1' ? '[::1]' : host}:${port}`;
  for (const target of [
    `http://${authority}`,
    { httpGet: { host, port } },
    `http://localhost:${port}`,
    `tcp://localhost:${port}`,
  ]) {
    expect(await probe(target, patient)).toMatchObject({ status: 'success' });
  }
  expect(requests.map(({ headers }) => headers.host)).toEqual([authority, authority, `localhost:${port}`]);
});

it('speaks over a Unix socket', async () => {
  const path = `${scratch()}/app.sock`;
  const { requests } = await web(undefined, undefined, { path });
  expect(await probe(`http://unix:${path}:/a?b`, patient)).toMatchObject({ status: 'success' });
  expect(await probe('http://shop.test/c', { ...patient, socketPath: path })).toMatchObject({ status: 'success' });
  expect(requests.map(({ headers, url }) => headers.host + url)).toEqual(['localhost/a?b', 'shop.test/c']);
  expect(await probe(`http://unix:${path}.gone`, patient)).toMatchObject({ reason: 'refused' });
});

describe('TLS', () => {
  const serve = async (more = {}) =>
    (await web(undefined, (handle) => https.createServer({ ...shop, ...more }, handle))).port;
  const trusting = { ca: shop.cert, serverName: 'shop.test' };

  it.each([
    ['URL', undefined, 'tls'],
    ['URL', { verify: false }, 'ok'],
    ['URL', trusting, 'ok'],
    ['URL', { ca: shop.cert }, 'tls'],
    ['Probe', undefined, 'ok'],
    ['Probe', { verify: true }, 'tls'],
    ['Probe', trusting, 'ok'],
    ['Probe', { ...trusting, ca: certificate('shop.test').cert }, 'tls'],
  ])('verifies a %s as its options say (%#)', async (kind, tls, reason) => {
    const port = await serve();
    const target = kind === 'URL' ? `https://127.0.0.1:${port}` : { httpGet: { port, scheme: 'HTTPS' } };
    expect(await probe(target, { ...patient, tls })).toMatchObject({ reason });
  });

  it('presents a client certificate', async () => {
    const client = certificate('client');
    const url = `https://127.0.0.1:${await serve({ requestCert: true, ca: client.cert })}`;
    expect(await probe(url, { ...patient, tls: { ...trusting, ...client } })).toMatchObject({ status: 'success' });
    expect(await probe(url, { ...patient, tls: trusting })).toMatchObject({ status: 'failure' });
  });

  it('fails where the answer is plaintext', async () => {
    expect(await probe(`https://127.0.0.1:${(await web()).port}`, patient)).toMatchObject({ reason: 'tls' });
  });
});
