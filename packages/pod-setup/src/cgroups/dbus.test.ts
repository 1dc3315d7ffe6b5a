import { getEventListeners, once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { tempFolder } from '../setup.test-kit';
import { systemdAt } from './dbus';

const { signal } = new AbortController();
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
/** With no header fields, and a body of one string. */
function message(type, text = '') {
  const head = hex(`6c 0${type} 00 01 00000000 01000000 00000000 00000000`);
  head.writeUInt32LE(text.length + 5, 4);
  head.writeUInt32LE(text.length, 16);
  return Buffer.concat([head, Buffer.from(`${text}\0`)]);
}
const [RETURN, ERROR, SIGNAL] = [2, 3, 4];

/** A peer that lets the caller in, and answers its calls with these bytes, a few at a time. */
async function peer(replies, { isBus = false, greeting = 'OK 1234\r\n' } = {}) {
  const path = join(tempFolder(), 'bus');
  const received = [];
  const server = createServer(async (socket) => {
    socket.on('error', () => {});
    await once(socket, 'data');
    socket.write(greeting);
    received.push(...(await once(socket, 'data').catch(() => [])));
    const bytes = Buffer.concat(replies);
    for (let at = 0; at < bytes.length; at += 7)
      await new Promise((done) => socket.write(bytes.subarray(at, at + 7), done));
    socket.end();
  });
  await once(server.listen(path), 'listening');
  onTestFinished(() => void server.close());
  return { received, call: (args = []) => systemdAt(path, { isBus })('Method', args, signal) };
}

it('aligns each value as D-Bus does, and passes over signals', async () => {
  const { call, received } = await peer([message(SIGNAL), message(RETURN)]);
  await call([
    ['s', 'a'],
    [
      'a(sv)',
      [
        [
          ['s', 'b'],
          ['v', ['t', 2n ** 64n - 1n]],
        ],
      ],
    ],
    ['a(sa(sv))', []],
  ]);
  const body = hex(
    '01000000 6100 0000  18000000 00000000  01000000 6200 01 7400 00000000000000 ffffffffffffffff  00000000 00000000',
  );
  const [sent] = received;
  expect([sent.readUInt32LE(4), sent.subarray(-body.length), sent.length % 8]).toEqual([body.length, body, 0]);
  expect([sent.includes('sa(sv)a(sa(sv))\0'), sent.includes('Hello')]).toEqual([true, false]);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

it("says hello on a bus, and rejects with systemd's message", async () => {
  const { call, received } = await peer([message(RETURN), message(ERROR, 'Unit a.slice was already loaded')], {
    isBus: true,
  });
  await expect(call()).rejects.toThrow("systemd's Method failed: Unit a.slice was already loaded");
  expect(received[0].includes('Hello')).toBe(true);
});

it.each([
  ['OK 1234\r\n', 'it closed the connection'],
  ['REJECTED\r\n', 'it does not let this user in'],
])('rejects when the peer says %j and no more', async (greeting, why) => {
  await expect((await peer([], { greeting })).call()).rejects.toThrow(why);
});
