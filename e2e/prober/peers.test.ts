import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { probe, waitFor } from '@podwright/prober';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { certificate } from '../../packages/prober/src/peers.test-kit';
import { LAB } from '../kit/lab';

// The lab has a network of its own, so these ports are free.
const PORTS = { http: 18180, h2c: 18181, https: 18182, grpc: 18190, grpcs: 18191, peer: 18192 };
const at = (scheme, path = '') => `${scheme}://127.0.0.1:${PORTS[scheme]}${path}`;
const folder = mkdtempSync(`${LAB}/prober-`);
const { cert, key } = certificate('shop.test');
const options = { timeoutMs: 20_000, tls: { ca: cert, serverName: 'shop.test' } };
const servers = [];

const NGINX = `
daemon off; master_process off; pid ${folder}/nginx.pid; error_log stderr; events {}
http {
  access_log off;
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${folder}/${name};`).join(' ')}
  ssl_certificate ${folder}/cert; ssl_certificate_key ${folder}/key; root ${folder}; absolute_redirect off;
  server {
    listen 127.0.0.1:${PORTS.http}; listen 127.0.0.1:${PORTS.h2c} http2; listen 127.0.0.1:${PORTS.https} ssl http2;
    listen unix:${folder}/nginx.sock;
    location = /echo { return 200 "$server_protocol $http_user_agent"; }
    location = /sick { return 503; }
    location = /moved { return 302 /sick; }
    location = /loop { return 302 /loop; }
    location = /away { return 302 http://localhost:1/; }
    location = /drop { return 444; }
    location = /chunked { ssi on; ssi_types *; alias ${folder}/big; }
  }
}`;

beforeAll(async () => {
  for (const [name, text] of Object.entries({ cert, key, big: 'x'.repeat(5_000_000), 'nginx.conf': NGINX })) {
    writeFileSync(`${folder}/${name}`, text);
  }
  const clients = `http://127.0.0.1:${PORTS.grpc},https://127.0.0.1:${PORTS.grpcs}`;
  const etcd = {
    'data-dir': `${folder}/etcd`,
    'listen-client-urls': clients,
    'advertise-client-urls': clients,
    'listen-peer-urls': `http://127.0.0.1:${PORTS.peer}`,
    'cert-file': `${folder}/cert`,
    'key-file': `${folder}/key`,
    'log-level': 'fatal',
  };
  const log = openSync(`${LAB}/prober-peers.log`, 'a');
  const stdio = ['ignore', log, log];
  servers.push(
    spawn('nginx', ['-e', 'stderr', '-c', `${folder}/nginx.conf`], { stdio }),
    spawn(
      'etcd',
      Object.entries(etcd).map(([flag, value]) => `--${flag}=${value}`),
      { stdio },
    ),
  );
  await waitFor([at('http', '/echo'), at('grpc'), at('grpcs')], { ...options, timeoutMs: 60_000 });
});

afterAll(() => servers.forEach((server) => server.kill('SIGKILL')));

describe.each([
  ['http', 'HTTP/1.1'],
  ['h2c', 'HTTP/2.0'],
  ['https', 'HTTP/2.0'],
])('nginx over %s', (scheme, protocol) => {
  it.each([
    ['/echo', { status: 'success', output: `${protocol} kube-probe/1.35` }],
    ['/big', { status: 'success', output: 'x'.repeat(10_240) }],
    ['/chunked', { status: 'success', output: 'x'.repeat(10_240) }],
    ['/moved', { status: 'failure', output: 'HTTP probe failed with statuscode: 503' }],
    ['/loop', { status: 'failure', reason: 'redirect' }],
    ['/away', { status: 'warning', output: expect.stringContaining('302 Found') }],
    ['/drop', { status: 'failure', reason: 'protocol' }],
  ])('%s', async (path, expected) => {
    expect(await probe(at(scheme, path), options)).toMatchObject(expected);
  });
});

it('reaches nginx over a Unix socket', async () => {
  expect(await probe(`http://unix:${folder}/nginx.sock:/echo`, options)).toMatchObject({ status: 'success' });
});

it('says that nginx has no gRPC health service', async () => {
  const { output } = await probe({ grpc: { port: PORTS.h2c } }, options);
  expect(output).toContain('does not implement the grpc health protocol');
});

it.each(['grpc', 'grpcs'])("reads etcd's health over %s", async (scheme) => {
  expect(await probe(at(scheme), options)).toMatchObject({ status: 'success' });
  expect(await probe(at(scheme, '/nothing'), options)).toMatchObject({
    reason: 'not-serving',
    output: 'error: health rpc probe failed: rpc error: code = NotFound desc = unknown service',
  });
});

it("verifies etcd's certificate for a URL, and not for a Probe", async () => {
  const { timeoutMs } = options;
  expect(await probe(at('grpcs'), { timeoutMs })).toMatchObject({ reason: 'tls' });
  expect(await probe({ grpc: { port: PORTS.grpcs, mode: 'TLS' } }, { timeoutMs })).toMatchObject({ status: 'success' });
});

it('sees both go down', async () => {
  await Promise.all(servers.map((server) => server.kill('SIGKILL') && once(server, 'exit')));
  await waitFor([at('http', '/echo'), at('grpc')], { ...options, reverse: true });
  expect(await probe(at('grpc'), options)).toMatchObject({ reason: 'refused' });
});
