import http2 from 'node:http2';
import net from 'node:net';
import { expect, it, vi } from 'vitest';
import { probe } from '../index';
import { CLOSED_PORT, listen, raw } from '../peers.test-kit';

const OK = 'HTTP/1.1 200 OK\r\n';
const sends = (bytes) => (socket) => socket.write(bytes);
const sendsAndCloses = (bytes) => (socket) => socket.end(bytes);

const floods = (first, piece) => (stream) => {
  const more = () =>
    stream.write(piece.repeat(Math.ceil(16_384 / piece.length)), (error) => error || setImmediate(more));
  stream.write(first, more);
};

it.each([
  ['an endless body', floods(`${OK}\r\n`, 'x'), 'success', 'ok'],
  ['endless chunks', floods(`${OK}Transfer-Encoding: chunked\r\n\r\n`, '1\r\nx\r\n'), 'success', 'ok'],
  ['a huge body', floods(`${OK}Content-Length: 99999999999999\r\n\r\n`, 'x'), 'success', 'ok'],
  ['a cut-off body', sendsAndCloses(`${OK}Content-Length: 9\r\n\r\nhalf`), 'error', 'protocol'],
  ['a stalled body after a 500', sends('HTTP/1.1 500 No\r\nContent-Length: 9\r\n\r\n'), 'failure', 'status'],
  ['a cut-off head', sendsAndCloses(`${OK}Content-`), 'failure', 'protocol'],
  ['a large header', sendsAndCloses(`${OK}X: ${'x'.repeat(200_000)}\r\n\r\n`), 'success', 'ok'],
  ['an endless header', floods(`${OK}X: `, 'x'), 'failure', 'protocol'],
  ['endless headers', floods(OK, 'X: y\r\n'), 'failure', 'protocol'],
  ['two lengths', sends(`${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx`), 'failure', 'protocol'],
  ['HTTP/1.0 with bare line feeds', sendsAndCloses('HTTP/1.0 200\n\nfine'), 'success', 'ok'],
  [
    '1xx replies first',
    sends(`HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n${OK}Content-Length: 0\r\n\r\n`),
    'success',
    'ok',
  ],
  ['endless 1xx replies', floods('', 'HTTP/1.1 102 Processing\r\n\r\n'), 'failure', 'protocol'],
  ['a switch of protocols', sends('HTTP/1.1 101 Switching\r\n\r\n'), 'failure', 'status'],
  [
    'a redirect loop with endless bodies',
    floods('HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n', 'x'),
    'failure',
    'redirect',
  ],
  ['bytes that are not HTTP', sends('\0\x01SSH'), 'failure', 'protocol'],
  ['a close with no answer', sendsAndCloses(''), 'failure', 'protocol'],
  ['a reset', (socket) => socket.resetAndDestroy(), 'failure', 'protocol'],
])('gives a verdict on %s without waiting for the timeout', async (_, respond, status, reason) => {
  const result = await probe(`http://127.0.0.1:${await raw(respond)}`, { timeoutMs: 20_000 });
  expect(result).toMatchObject({ status, reason });
  expect(result.output.length).toBeLessThanOrEqual(10_240);
});

it('takes a stalled body as an error, at the timeout', async () => {
  const port = await raw(sends(`${OK}Content-Length: 9\r\n\r\nhalf`));
  expect(await probe(`http://127.0.0.1:${port}`)).toMatchObject({ status: 'error', reason: 'timeout' });
});

const SCHEMES = ['http', 'https', 'h2c', 'grpc', 'grpcs'];

it.each(SCHEMES)('times out on a peer that never answers %s, and hangs up', async (scheme) => {
  const server = net.createServer((socket) => socket.resume());
  const result = await probe(`${scheme}://127.0.0.1:${await listen(server)}`, { timeoutMs: 100 });
  expect(result).toMatchObject({ status: 'failure', reason: 'timeout' });
  await vi.waitFor(() => expect(server.open.size).toBe(0), 20_000);
});

it.each(SCHEMES)('fails on a peer that answers %s with noise, or hangs up', async (scheme) => {
  const reason = scheme.endsWith('s') ? 'tls' : 'protocol';
  for (const respond of [floods('', 'noise'), sendsAndCloses(''), (socket) => socket.resetAndDestroy()]) {
    const result = await probe(`${scheme}://127.0.0.1:${await raw(respond)}`, { timeoutMs: 20_000 });
    expect(result).toMatchObject({ status: 'failure', reason });
  }
});

it.each([
  ['h2c', 'success'],
  ['grpc', 'failure'],
])('stops reading an endless %s stream', async (scheme, status) => {
  const server = http2.createServer().on('stream', (stream) => {
    stream.on('error', () => {}).respond();
    floods('x', 'x')(stream);
  });
  const result = await probe(`${scheme}://127.0.0.1:${await listen(server)}`, { timeoutMs: 20_000 });
  expect(result.status).toBe(status);
  expect(result.reason).not.toBe('timeout');
});

it('takes an HTTP/2 body whose connection is cut as an error', async () => {
  const server = http2.createServer().on('stream', (stream) => {
    stream.on('error', () => {}).respond();
    stream.write('half', () => stream.session.ping(() => server.open.forEach((socket) => socket.destroy())));
  });
  expect(await probe(`h2c://127.0.0.1:${await listen(server)}`, { timeoutMs: 20_000 })).toMatchObject({
    status: 'error',
  });
});

it.each([...SCHEMES, 'tcp'])('says that a closed port refused %s', async (scheme) => {
  const result = await probe(`${scheme}://localhost:${CLOSED_PORT}`, { timeoutMs: 20_000 });
  expect(result).toMatchObject({ status: 'failure', reason: 'refused', output: expect.stringContaining('refused') });
});
