import https from 'node:https';
import net from 'node:net';
import { PodwrightError } from '@podwright/contracts';
import { describe, expect, it, vi } from 'vitest';
import { certificate, CLOSED_PORT, listen, raw, web } from './peers.test-kit';
import { firstAttempt, never, probed, realProber } from './prober.test-kit';

const POD = { addresses: ['127.0.0.1'] };
const hook = (action, options = {}, signal = new AbortController().signal) =>
  realProber(options).callHook(action, POD, signal);

describe('handlers', () => {
  it.each(['exec', 'httpGet', 'tcpSocket', 'grpc'])('replace the built-in %s', async (name) => {
    const handler = vi.fn(async () => ({ status: 'failure' }));
    const result = await firstAttempt({ [name]: { port: 80 } }, { handlers: { [name]: handler } });
    expect(result).toMatchObject({ status: 'failure', reason: 'unhealthy', output: '' });
    expect(handler).toHaveBeenCalledWith(
      { port: 80 },
      expect.objectContaining({ host: '127.0.0.1', timeoutMs: 20_000 }),
    );
  });

  it.each([
    ['throws', { redis: () => JSON.parse('{') }, /JSON/],
    ['returns nothing', { redis: async () => {} }, /must return a status/],
    ['is missing', {}, /no plugin supplies the probe handler "redis"/],
  ])('give an error when one %s', async (_, handlers, output) => {
    const result = await firstAttempt({ handler: { name: 'redis' } }, { handlers });
    expect(result).toMatchObject({ status: 'error', reason: 'cannot-run', output: expect.stringMatching(output) });
  });
});

describe('exec', () => {
  const action = { exec: { command: ['sleep', '9'] } };
  const timedOut = 'command timed out: "sleep 9" timed out after 20s';

  it.each([
    [async () => ({ exitCode: 0, output: 'é'.repeat(9000) }), 'success', 'é'.repeat(5120)],
    [async () => ({ exitCode: 3, output: 'sick' }), 'failure', 'sick'],
    [() => Promise.reject(new PodwrightError('timeout', 'late')), 'failure', timedOut],
    [() => Promise.reject(new Error('no such binary')), 'error', 'no such binary'],
    [undefined, 'error', 'commands cannot be run in this target'],
  ])('reads what the runtime answers (%#)', async (exec, status, output) => {
    expect(await firstAttempt(action, { target: { exec } })).toMatchObject({ status, output });
  });

  it('leaves the timeout to the runtime, and gives up on a silent one two minutes later', async () => {
    const { clock, attempts } = probed({ liveness: { action } }, { target: { addresses: [], exec: never } });
    await clock.advance(121_999);
    expect(attempts).toEqual([]);
    await clock.advance(1);
    expect(attempts[0].result).toMatchObject({ status: 'failure', reason: 'timeout' });
  });
});

it('looks a port name up, and does not dial this host for a pod with no address', async () => {
  const { port } = await web();
  const ports = [{ name: 'web', containerPort: port }];
  expect(await firstAttempt({ httpGet: { port: 'web' } }, { target: { ports } })).toMatchObject({ status: 'success' });
  expect(await firstAttempt({ httpGet: { port } }, { target: { addresses: [] } })).toMatchObject({ status: 'error' });
});

it.each([
  { httpHeaders: [{ name: 'X-A', value: 'a\r\nX-Added: 1' }] },
  { httpHeaders: [{ name: 'Host', value: 'a\nX-Added: 1' }] },
  { httpHeaders: [{ name: 'X-Added: 1\r\nX-A', value: 'a' }] },
  { host: '127.0.0.1\r\nX-Added: 1' },
])('sends nothing where text would add a header (%j)', async (fields) => {
  const { port, requests } = await web();
  expect(await firstAttempt({ httpGet: { port, ...fields } })).toMatchObject({
    status: 'failure',
    output: expect.stringMatching(/^invalid/),
  });
  await expect(hook({ port, ...fields })).rejects.toThrow(/invalid/);
  expect(requests).toEqual([]);
});

it('dials a closed gRPC port until the deadline, as the kubelet does', async () => {
  expect(await firstAttempt({ grpc: { port: CLOSED_PORT } }, { timeoutMs: 500 })).toMatchObject({
    status: 'failure',
    reason: 'refused',
    output: expect.stringMatching(/^timeout: failed to connect service "127.0.0.1:1" within 500ms: .*refused/),
  });
});

describe('through a relay', () => {
  const via = (port) => ({ target: { addresses: ['127.0.0.2'], relays: { 80: { host: '127.0.0.1', port } } } });

  it('fails a TCP probe when the relay accepts and hangs up', async () => {
    const port = await listen(net.createServer((socket) => socket.end()));
    expect(await firstAttempt({ tcpSocket: { port: 80 } }, via(port))).toMatchObject({
      status: 'failure',
      reason: 'refused',
    });
    expect(await firstAttempt({ tcpSocket: { port } })).toMatchObject({ status: 'success' });
  });

  it.each([
    ['stays silent', () => {}],
    ['greets and hangs up', (socket) => socket.end('220 hello\r\n')],
  ])('passes a TCP probe when the server %s', async (_, serve) => {
    const port = await listen(net.createServer(serve));
    expect(await firstAttempt({ tcpSocket: { port: 80 } }, via(port))).toMatchObject({ status: 'success' });
  });

  it("keeps the pod's address in the request, redirects included", async () => {
    const { port, requests } = await web(({ url }, response) =>
      response.writeHead(url === '/' ? 302 : 200, { location: 'http://127.0.0.2/next' }).end(),
    );
    expect(await firstAttempt({ httpGet: { port: 80 } }, via(port))).toMatchObject({ status: 'success' });
    expect(requests.map(({ headers }) => headers.host)).toEqual(['127.0.0.2:80', '127.0.0.2']);
  });
});

describe('pod-only', () => {
  const probeHosts = 'pod-only';

  it('refuses probes and hooks that name another host', async () => {
    const { port, server } = await web();
    const connected = vi.fn();
    server.on('connection', connected);
    for (const key of ['httpGet', 'tcpSocket']) {
      const result = await firstAttempt({ [key]: { host: 'localhost', port } }, { probeHosts });
      expect(result).toMatchObject({ status: 'error', reason: 'forbidden' });
    }
    await expect(hook({ host: 'localhost', port }, { probeHosts })).rejects.toMatchObject({
      code: 'permission-denied',
    });
    expect(connected).not.toHaveBeenCalled();
    expect(await firstAttempt({ httpGet: { host: 'localhost', port } })).toMatchObject({ status: 'success' });
  });

  it("allows any of the pod's addresses, however it is spelt", async () => {
    const handlers = { tcpSocket: async () => ({ status: 'success' }) };
    const options = { probeHosts, handlers, target: { addresses: ['127.0.0.1', '::1'] } };
    expect(await firstAttempt({ tcpSocket: { host: '0:0::1', port: 80 } }, options)).toMatchObject({
      status: 'success',
    });
  });

  it('follows no redirect away from the pod', async () => {
    const other = await web();
    const { port } = await web((_, response) =>
      response.writeHead(302, { location: `http://localhost:${other.port}/` }).end(),
    );
    expect(await firstAttempt({ httpGet: { port } }, { probeHosts })).toMatchObject({ status: 'warning' });
    await hook({ port }, { probeHosts });
    expect(other.requests).toEqual([]);
  });
});

describe('a hook', () => {
  const httpHeaders = [{ name: 'authorization', value: 'Bearer x' }];

  it('takes any status code, and names itself', async () => {
    const { port, requests } = await web((_, response) => response.writeHead(500).end());
    expect(await hook({ port, path: '/quit?now=1' })).toEqual({ fellBackToHttp: false });
    expect(requests[0]).toMatchObject({ url: '/quit?now=1', headers: { 'user-agent': 'kube-lifecycle/1.35' } });
  });

  it('takes any certificate', async () => {
    const { port, requests } = await web(undefined, (handle) => https.createServer(certificate('other'), handle));
    expect(await hook({ port, scheme: 'HTTPS', httpHeaders })).toEqual({ fellBackToHttp: false });
    expect(requests[0].headers.authorization).toBe('Bearer x');
  });

  it('falls back to HTTP, without its credentials', async () => {
    const { port, requests } = await web();
    expect(await hook({ port, scheme: 'HTTPS', httpHeaders })).toEqual({ fellBackToHttp: true });
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it('rejects when no answer comes', async () => {
    await expect(hook({ port: CLOSED_PORT })).rejects.toThrow(/connection refused/);
  });

  it('closes its connection when aborted', async () => {
    const controller = new AbortController();
    let peer;
    const port = await raw((socket) => ((peer = socket), controller.abort(new Error('enough'))));
    await expect(hook({ port }, {}, controller.signal)).rejects.toThrow('enough');
    await vi.waitFor(() => expect(peer.destroyed).toBe(true), 20_000);
  });
});
