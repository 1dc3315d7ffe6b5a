import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { spdyHeaders, startServer, webPod } from '../server.test-kit';
import { EXEC } from './direct.test-kit';

const SWITCH =
  'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: v4\r\n\r\n';
const headers = spdyHeaders();

/** A server in front of a runtime whose streaming server does as `onUpgrade` says. */
async function proxying(onUpgrade, pods?) {
  const runtime = createServer().on('upgrade', (request, socket) =>
    onUpgrade(
      socket.on('error', () => {}),
      request,
    ),
  );
  await once(runtime.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void runtime.close());
  const url = new URL(`http://127.0.0.1:${runtime.address().port}/exec/token`);
  const [exec, attach, portForward] = [1, 2, 3].map(() => vi.fn(async () => url));
  const streams = { kind: 'proxied' as const, exec, attach, portForward };
  return { ...(await startServer({ runtime: { streams }, pods })), streams, runtime };
}

it("passes the upgrade on as bytes, without the caller's credentials", async () => {
  let seen;
  const { send, streams } = await proxying((socket, request) => {
    seen = request;
    socket.write(`${SWITCH}early `);
    socket.once('data', (data) => socket.end(data));
  });
  const [response, socket, head] = await once(
    send(EXEC, { method: 'POST', headers: { ...headers, Authorization: 'Basic x' } }),
    'upgrade',
  );
  socket.write('late');
  expect(Buffer.concat([head, ...(await socket.toArray())]).toString()).toBe('early late');
  expect(response.headers['x-stream-protocol-version']).toBe('v4');
  expect(seen).toMatchObject({
    method: 'POST',
    url: '/exec/token',
    headers: { 'x-stream-protocol-version': 'v4.channel.k8s.io' },
  });
  expect(seen.headers.authorization).toBeUndefined();
  expect(streams.exec.mock.calls[0].slice(0, 3)).toEqual([
    'c1',
    ['cat', '-n'],
    { stdin: true, stdout: true, stderr: true, tty: false },
  ]);
});

it('delivers all the output of a runtime that has already closed', async () => {
  const payload = randomBytes(4 << 20);
  const { send } = await proxying((socket) => socket.end(Buffer.concat([Buffer.from(SWITCH), payload])).resume());
  const [, socket, head] = await once(send('/attach/default/web/app?output=1', { headers }), 'upgrade');
  expect(Buffer.concat([head, ...(await socket.toArray())]).equals(payload)).toBe(true);
});

it("closes the runtime's side when the caller leaves", async () => {
  let ended;
  const { send, streams } = await proxying((socket) => {
    ended = once(socket.resume(), 'end');
    socket.write(SWITCH);
  });
  const [, socket] = await once(send('/portForward/default/web/u1?port=80&port=81', { headers }), 'upgrade');
  socket.destroy();
  await ended;
  expect(streams.portForward.mock.calls[0].slice(0, 2)).toEqual(['s1', [80, 81]]);
});

it("passes on the runtime's refusal, and says when it does not answer", async () => {
  const { get, runtime } = await proxying((socket) =>
    socket.end('HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno'),
  );
  expect(await get(EXEC, { headers })).toMatchObject({ status: 403, body: 'no' });
  runtime.removeAllListeners('upgrade').on('upgrade', (_, socket) => socket.destroy());
  expect(await get(EXEC, { headers })).toMatchObject({ status: 503, body: expect.stringContaining('did not answer') });
});

it.each([
  ['/exec/default/web/other-uid/app?command=id&output=1', 404, /pod "web" does not exist/],
  ['/exec/default/web/db?command=id&output=1', 404, /container "db" not found/],
  ['/exec/default/web?command=id&output=1', 404, /page not found/],
  ['/exec/default/web/app?command=id', 400, /at least 1 of stdin, stdout, stderr/],
  ['/exec/default/web/app?output=1', 400, /specify a command/],
  ['/portForward/default/web?port=0', 400, /not a port/],
])('refuses %s before it asks the runtime', async (path, status, body) => {
  const { get } = await proxying(() => {});
  expect(await get(path, { headers })).toMatchObject({ status, body: expect.stringMatching(body) });
});

it('says when there is no upgrade, no running container or no way to stream', async () => {
  expect((await (await proxying(() => {})).get(EXEC)).body).toMatch(/^Upgrade request required/);
  const crashed = await proxying(() => {}, [webPod({ state: { waiting: { reason: 'CrashLoopBackOff' } } })]);
  expect((await crashed.get(EXEC, { headers })).body).toBe(
    'container "app" in pod "web" is not running: CrashLoopBackOff',
  );
  expect((await (await startServer()).get(EXEC, { headers })).status).toBe(501);
});
