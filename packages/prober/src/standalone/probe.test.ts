import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { monitor, probe, waitFor } from '../index';
import { certificate, listen, raw, scratch, web } from '../peers.test-kit';
import { isNotFound } from './host-exec';
import { parseUrl } from './url';

const patient = { timeoutMs: 20_000 };
const tcpSocket = { port: 1 };

it.each([
  [undefined, 'target: must be an object'],
  [{}, 'target: must have exactly one of'],
  [{ tcpSocket, grpc: { port: 1 } }, 'target: must have exactly one of'],
  [{ httpGet: {} }, 'target.httpGet.port: is required'],
  [{ httpGet: { port: 70_000 } }, 'target.httpGet.port: must be'],
  [{ httpGet: { port: 'web' } }, 'target.httpGet.port: "web" is not in the ports option'],
  [{ httpGet: { port: 1, scheme: 'https' } }, 'target.httpGet.scheme: must be HTTP or HTTPS'],
  [{ httpGet: { port: 1, periodSeconds: 1 } }, 'target.httpGet.periodSeconds: unknown field'],
  [{ httpGet: { port: 1, httpHeaders: [{ name: 'A', value: 'b\r\nC: d' }] } }, 'target.httpGet.httpHeaders[0].value'],
  [{ tcpSocket: { port: 1, host: 'http://localhost' } }, 'target.tcpSocket.host'],
  [{ grpc: { port: 'web' } }, 'target.grpc.port'],
  [{ exec: { command: 'true' } }, 'target.exec.command: must be a list'],
  [{ exec: { command: [] } }, 'target.exec.command: must name a program'],
  [{ handler: { name: 'toString' } }, 'target.handler.name'],
  [{ tcpSocket, periodSeconds: 0.5 }, 'target.periodSeconds'],
  [{ tcpSocket, timeoutMilliseconds: -1 }, 'target.timeoutMilliseconds'],
  ['localhost:1/healthz', 'must begin with one of http://'],
  ['tcp://localhost', 'needs a port'],
  ['tcp://localhost:1/path', 'cannot have a path'],
  ['http://me:secret@localhost:99999', '"http://localhost:99999" is not a valid URL'],
])('throws at once for %j', (target, message) => {
  const expected = expect.objectContaining({ code: 'invalid-probe', message: expect.stringContaining(message) });
  expect(() => probe(target)).toThrow(expected);
  expect(() => waitFor(target)).toThrow(expected);
});

it.each([
  [{ timeout: 5 }, 'options.timeout: unknown field'],
  [{ headers: { A: 'b\nC: d' } }, 'options.headers.A'],
  [{ tls: { ca: 'ca.pem' } }, 'options.tls.ca: must be PEM'],
  [{ tls: { cert: certificate('a').cert } }, 'options.tls.key'],
  [{ tls: { cert: certificate('a').cert, key: certificate('b').key } }, 'options.tls.cert'],
])('throws at once for a bad option (%#)', (options, message) => {
  expect(() => probe({ tcpSocket }, options)).toThrow(message);
  expect(() => monitor({ readinessProbe: { tcpSocket } }, options)).toThrow(message);
});

it('takes a Probe as an API server returns it, with a port name', async () => {
  const { port } = await web();
  const spec = { httpGet: { port: 'web', host: '', path: null }, exec: null, periodSeconds: 0, timeoutSeconds: 20 };
  const ports = [{ name: 'web', containerPort: port, protocol: 'TCP' }];
  expect(await probe(spec, { ports })).toEqual({
    status: 'success',
    reason: 'ok',
    output: 'fine',
    durationMs: expect.any(Number),
  });
});

it("sends a URL's path, query and credentials", async () => {
  const { port, requests } = await web();
  await probe(new URL(`http://me:p%40ss@127.0.0.1:${port}//a?b=c`), { ...patient, headers: { 'X-A': ['1', '2'] } });
  expect(requests[0]).toMatchObject({
    url: '//a?b=c',
    headers: { authorization: `Basic ${btoa('me:p@ss')}`, 'x-a': '1, 2' },
  });
});

it('rejects when aborted, before or during the attempt', async () => {
  const controller = new AbortController();
  const url = `http://127.0.0.1:${await raw(() => controller.abort(new Error('enough')))}`;
  await expect(probe(url, { ...patient, signal: controller.signal })).rejects.toThrow('enough');
  await expect(probe(url, { signal: controller.signal })).rejects.toThrow('enough');
});

it.each([
  ['tcp:5432', 'localhost', 5432],
  [':5432', 'localhost', 5432],
  ['db:5432', 'db', 5432],
  ['tcp:db:5432', 'db', 5432],
  ['redis:6379', 'redis', 6379],
  ['tcp-proxy:80', 'tcp-proxy', 80],
  ['[::1]:80', '::1', 80],
])('reads %s as a host and a port', (text, host, port) => {
  const parsed = parseUrl(text, 'target');
  expect([parsed.host, parsed.action]).toEqual([host, { tcpSocket: { port } }]);
});

it('passes a file once it exists, however it is written', async () => {
  const path = `${scratch()}/a b%20#1`;
  const targets = [`file:${path}`, `file:${relative('.', path)}`, pathToFileURL(path)];
  for (const target of targets)
    expect(await probe(target, patient)).toMatchObject({ status: 'failure', reason: 'not-found' });
  writeFileSync(path, '');
  for (const target of targets) expect((await probe(target, patient)).status).toBe('success');
});

it.each([
  [() => true, 'success', ''],
  [async () => {}, 'success', ''],
  [() => false, 'failure', 'it returned false'],
  [() => Promise.reject(new Error('no route')), 'failure', 'no route'],
  [() => ({ status: 'warning', output: 'slow' }), 'warning', 'slow'],
])('takes the function %s as a target', async (check, status, output) => {
  expect(await probe(check, patient)).toMatchObject({ status, output });
});

describe('exec', () => {
  const sh = (script, options = patient) => probe({ exec: { command: ['sh', '-c', script] } }, options);

  it.each([
    ['echo err >&2; echo out', 'success', 'out\nerr\n'],
    ['echo sick; exit 3', 'failure', 'sick\n'],
    ['kill -9 $$', 'failure', ''],
    ['sleep 60 & exit 1', 'failure', ''],
    ['yes | head -c 1000000', 'success', 'y\n'.repeat(5120)],
  ])('runs `%s` on the host', async (script, status, output) => {
    const result = await sh(script);
    expect(result).toMatchObject({ status, output });
    expect(result.reason).not.toBe('timeout');
  });

  it('gives an error for a program that is not there', async () => {
    expect(await probe({ exec: { command: ['/no/such/program'] } })).toMatchObject({
      status: 'error',
      reason: 'cannot-run',
    });
  });

  it('calls a program not found when the search only met a folder that it may not read', () => {
    const folder = scratch();
    writeFileSync(`${folder}/there`, '');
    vi.stubEnv('PATH', `${folder}/locked:${folder}`);
    onTestFinished(() => vi.unstubAllEnvs());
    const denied = Object.assign(new Error('spawn EACCES'), { code: 'EACCES' });
    expect(['missing', 'there', './missing'].map((file) => isNotFound(file, denied))).toEqual([true, false, false]);
  });

  it('times out', async () => {
    const output = 'command timed out: "sh -c sleep 60" timed out after 50ms';
    expect(await sh('sleep 60', { timeoutMs: 50 })).toMatchObject({ status: 'failure', reason: 'timeout', output });
  });

  it('kills what the command started', async () => {
    const server = net.createServer();
    const controller = new AbortController();
    const connect = `"${process.execPath}" -e "net.connect(${await listen(server)}, '127.0.0.1')" & wait`;
    const attempt = sh(connect, { ...patient, signal: controller.signal });
    const [socket] = await once(server, 'connection');
    controller.abort();
    await expect(attempt).rejects.toMatchObject({ name: 'AbortError' });
    await once(socket.resume(), 'close');
  });

  it("goes through the user's function", async () => {
    const exec = vi.fn(async () => ({ exitCode: 0, output: 'inside' }));
    expect(await probe({ exec: { command: ['pg_isready', '$(HOME)'] } }, { exec })).toMatchObject({ output: 'inside' });
    expect(exec).toHaveBeenCalledWith(['pg_isready', '$(HOME)'], { timeoutMs: 1000, signal: expect.any(AbortSignal) });
  });
});
