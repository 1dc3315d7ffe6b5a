import net from 'node:net';
import tls from 'node:tls';
import { describe, expect, it, vi } from 'vitest';
import { probe, waitFor } from '../index';
import { certificate, CLOSED_PORT, listen } from '../peers.test-kit';

const patient = { timeoutMs: 20_000 };
const bytes = (text) => Buffer.from(text, 'latin1');
const pg = (type, body) => `${type}\0\0\0${String.fromCharCode(body.length + 4)}${body}`;
const my = (sequence, body) => String.fromCharCode(body.length, 0, 0, sequence) + body;
const GREETING = my(0, `\x0a8.4.0\0${'x'.repeat(40)}`);

/** Sends each reply a byte at a time, after each thing that it is sent. MySQL's server speaks first. */
async function scripted(scheme, replies, create = net.createServer) {
  const received = [];
  const server = create((socket) => {
    const left = [...replies];
    const reply = async () => {
      for (const byte of left.shift() ?? '')
        await new Promise((done) => socket.write(bytes(byte), () => setImmediate(done)));
    };
    socket.setNoDelay().on('error', () => {});
    socket.on('data', (data) => received.push(data.toString('latin1')) && reply());
    if (scheme === 'mysql') void reply();
  });
  return { received, at: `127.0.0.1:${await listen(server)}` };
}

it.each([
  ['postgres', [pg('R', '\0\0\0\x0aSCRAM-SHA-256\0\0')], 'success', ''],
  ['postgres', [pg('E', 'C28000\0Mrole "postgres" does not exist\0\0')], 'success', ''],
  [
    'postgres',
    [pg('E', 'C57P03\0Mthe database system is starting up\0\0')],
    'failure',
    'the database system is starting up',
  ],
  ['postgres', ['Ecould not fork new process\n\0'], 'failure', 'could not fork new process'],
  ['postgres', ['RFB 003.008\n'], 'failure', "the answer is not PostgreSQL's"],
  ['mysql', [GREETING, my(2, '\xff\x15\x04#28000Access denied')], 'success', ''],
  ['mysql', [my(0, '\xff\x10\x04Too many connections')], 'failure', 'error 1040: Too many connections'],
  ['mysql', [my(0, '\x0a')], 'failure', "the answer is not MySQL's"],
  ['redis', ['+PONG\r\n'], 'success', ''],
  ['redis', ['-NOAUTH Authentication required.\r\n'], 'warning', 'NOAUTH Authentication required.'],
  ['redis', ['-LOADING Redis is loading\r\n'], 'failure', 'LOADING Redis is loading'],
  ['redis', ['+OK POP3 ready\r\n'], 'failure', "the answer is not Redis's"],
])('judges %s that says %j', async (scheme, replies, status, words) => {
  const { at } = await scripted(scheme, replies);
  expect(await probe(`${scheme}://${at}`, patient)).toMatchObject({ status, output: words && `${scheme}: ${words}` });
});

it('sends PostgreSQL the user and database but no password, and ends a session that it is given', async () => {
  const { at, received } = await scripted('postgres', [pg('R', '\0\0\0\0') + pg('S', 'a\0b\0') + pg('Z', 'I')]);
  expect((await probe(`postgresql://m%40e:secret@${at}/shop?sslmode=disable`, patient)).status).toBe('success');
  expect(received[0].slice(8)).toBe('user\0m@e\0database\0shop\0application_name\0podwright-probe\0\0');
  await vi.waitFor(() => expect(received[1]).toBe(pg('X', '')), 20_000);
});

it("finishes MySQL's handshake, through a change of plugin", async () => {
  const { at, received } = await scripted('mysql', [GREETING, my(2, '\xfecaching_sha2_password\0'), my(4, '\xff..')]);
  expect((await probe(`mysql://root:secret@${at}/shop`, patient)).status).toBe('success');
  await vi.waitFor(() => expect(received).toEqual([expect.stringContaining('\0podwright-probe\0'), my(3, '')]));
});

it('passes a MySQL server that greets and then says no more', async () => {
  expect((await probe(`mysql://${(await scripted('mysql', [GREETING])).at}`, patient)).status).toBe('success');
});

it('logs in to Redis over TLS', async () => {
  const pem = certificate('cache.test');
  const { at, received } = await scripted('redis', ['+OK\r\n', '+PONG\r\n'], (serve) => tls.createServer(pem, serve));
  expect((await probe(`rediss://${at}`, patient)).reason).toBe('tls');
  const options = { ...patient, tls: { ca: pem.cert, serverName: 'cache.test' } };
  expect((await probe(`rediss://me:p%C3%A9@${at}/0`, options)).status).toBe('success');
  expect(received).toEqual(['*3\r\n$4\r\nAUTH\r\n$2\r\nme\r\n$3\r\np\xc3\xa9\r\n', '*1\r\n$4\r\nPING\r\n']);
});

describe.each([
  ['postgres', pg('N', 'Mnotice\0\0')],
  ['mysql', 'x'],
  ['redis', '-'],
])('%s', (scheme, plausible) => {
  const against = async (serve, options = patient) =>
    probe(`${scheme}://127.0.0.1:${await listen(net.createServer((socket) => serve(socket.resume())))}`, options);

  it.each([
    ['nonsense', (socket) => socket.write('HTTP/1.1 400 Bad Request\r\n\r\n')],
    ['an echo', (socket) => socket.end('\0\0\0\0')],
    ['a close', (socket) => socket.end()],
    ['no end', (socket) => socket.write(bytes(plausible.repeat(100_000)))],
  ])('fails on %s without waiting for the timeout', async (_, serve) => {
    expect(await against(serve)).toMatchObject({ status: 'failure', reason: 'protocol' });
  });

  it('times out on a server that stalls within a message', async () => {
    const result = await against((socket) => socket.write(plausible[0]), { timeoutMs: 50 });
    expect(result).toMatchObject({ status: 'failure', reason: 'timeout' });
  });
});

describe('a password', () => {
  it.each([
    "-ERR unknown command 'AUTH', with args beginning with: 'hunter2'\r\n",
    '-WRONGPASS hunter2 is wrong\r\n',
    '+hunter2\r\n',
  ])('is not repeated from %j', async (reply) => {
    const result = await probe(`redis://:hunter2@${(await scripted('redis', [reply])).at}`, patient);
    expect(result.status).toBe('failure');
    expect(JSON.stringify(result)).not.toContain('hunter2');
  });

  it.each([
    'redis://:hunter2@HOST',
    'redis://hunter2@HOST',
    'redis://me:hun@ter2@HOST',
    'redis://me:hun/ter2@HOST',
    'redis://localhost:1/hunter2@HOST',
    'postgres://me:hun#ter2@HOST',
    'postgres://HOST/db?password=hunter2',
    'mysql://me:hunter2@HOST99999',
    'mongodb+srv://me:hunter2@HOST',
    'me:hunter2@HOST',
    'host=HOST password=hunter2',
  ])('is not in the error for %s', async (url) => {
    const wait = async () => waitFor(url.replace('HOST', `127.0.0.1:${CLOSED_PORT}`), { timeoutMs: 20 });
    const error = await wait().catch((thrown) => thrown);
    expect(error.code).toMatch(/timeout|invalid-probe/);
    expect(error.message + JSON.stringify(error)).not.toMatch(/hun|ter2/);
  });
});
