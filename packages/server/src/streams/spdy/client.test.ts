import { randomBytes } from 'node:crypto';
import { PassThrough, Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { cat, dialling, direct, EXEC } from '../direct.test-kit';
import { toDirectStreams } from './client';

const { signal } = new AbortController();

/** This package's own server stands for the runtime's. */
async function through(streams) {
  const { port } = await direct(streams);
  const at = (path) => async () => new URL(`https://127.0.0.1:${port}${path}`);
  return toDirectStreams({
    kind: 'proxied',
    exec: at(EXEC),
    attach: at('/nowhere'),
    portForward: at('/portForward/default/web'),
  });
}

const terminalOf = (input) => ({
  stdin: Readable.from([input]),
  stdout: new PassThrough(),
  stderr: new PassThrough(),
  tty: false,
});

it('carries input to its end, both outputs and the exit code', async () => {
  const payload = randomBytes(1 << 20);
  const terminal = terminalOf(payload);
  const output = buffer(terminal.stdout);
  expect(await (await through({ exec: cat })).exec('c1', ['cat'], terminal, signal)).toBe(3);
  terminal.stdout.end();
  expect([(await output).equals(payload), await text(terminal.stderr.end())]).toEqual([true, 'done']);
});

it("rejects with the server's reason", async () => {
  const streams = await through({ exec: () => Promise.reject(new Error('no such program')) });
  await expect(streams.exec('c1', ['nope'], terminalOf(''), signal)).rejects.toThrow('no such program');
  await expect(streams.attach('c1', terminalOf(''), signal)).rejects.toThrow('refused the stream');
});

it('dials a port, and passes on the end of each direction', async () => {
  const streams = await through({ dial: await dialling((socket) => socket.pipe(socket)) });
  expect(await text((await streams.dial('s1', 80, signal)).end('ping'))).toBe('ping');
});
