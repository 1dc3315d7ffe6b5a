import { once } from 'node:events';
import * as http from 'node:http';
import * as net from 'node:net';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { listen } from '../api-server.test-kit';
import { connect } from '../client.test-kit';
import { proxyFor } from './proxy';

const tunnel = (client, port) => client.pipe(net.connect(port, '127.0.0.1').on('error', () => {})).pipe(client);

it('goes through an HTTP proxy, with its password', async () => {
  const proxy = http.createServer().on('connect', ({ url, headers }, client) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return client.end('HTTP/1.1 407 No\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(client, Number(url.split(':')[1]));
  });
  const { port } = await listen(proxy);
  const through = (login) => connect({}, { cluster: { 'proxy-url': `http://${login}@127.0.0.1:${port}` } });
  expect(await (await through('me:p%40ss')).api.request('GET', '/api/v1/pods')).toMatchObject({ items: [] });
  await expect((await through('me:wrong')).api.request('GET', '/api/v1/pods')).rejects.toThrow(/proxy .* answered 407/);
});

it('goes through a SOCKS proxy', async () => {
  const proxy = net.createServer(async (client) => {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, 'data');
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(client, request.readUInt16BE(request.length - 2));
  });
  const { port, sockets } = await listen(proxy);
  const { api } = await connect({}, { cluster: { 'proxy-url': `socks5://127.0.0.1:${port}` } });
  expect(await api.request('GET', '/api/v1/pods')).toMatchObject({ items: [] });
  expect(sockets.size).toBe(1);
});

it.each([
  ['https://api.example', '', true],
  ['http://api.example', '', false],
  ['https://127.0.0.1', '', false],
  ['https://[::1]', '', false],
  ['https://api.example', '*', false],
  ['https://api.example', 'other, .example', false],
  ['https://api.example', '*.example', false],
  ['https://api.example', 'ample', true],
  ['https://api.example:6443', 'api.example:6443', false],
  ['https://api.example:6443', 'api.example:443', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://192.0.2.7', '192.0.2.0/30', true],
])('with HTTPS_PROXY, %s and NO_PROXY=%s use it: %s', (server, NO_PROXY, used) => {
  const proxy = proxyFor(new URL(server), undefined, { HTTPS_PROXY: 'proxy.example:3128', NO_PROXY });
  expect(proxy?.href).toBe(used ? 'http://proxy.example:3128/' : undefined);
});

it('takes any NO_PROXY', () => {
  const rule = fc.oneof(
    fc.string(),
    fc.tuple(fc.oneof(fc.ipV4(), fc.ipV6()), fc.nat(200)).map((parts) => parts.join('/')),
  );
  const property = fc.property(
    rule,
    fc.constantFrom('https://192.0.2.7', 'https://[2001:db8::1]'),
    (NO_PROXY, server) => {
      expect([undefined, 'p']).toContain(proxyFor(new URL(server), undefined, { HTTPS_PROXY: 'p', NO_PROXY })?.host);
    },
  );
  fc.assert(property, { seed: 1 });
});
