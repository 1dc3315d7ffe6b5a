import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { expect, it, vi } from 'vitest';
import { WebSocket } from 'ws';
import { until } from '../../server.test-kit';
import { cat, dialling, direct, EXEC, EXIT_3 } from '../direct.test-kit';

async function connect({ port }, path: string, protocols: string[]) {
  const socket = new WebSocket(`wss://127.0.0.1:${port}${path}`, protocols, { rejectUnauthorized: false });
  const messages: Buffer[] = [];
  socket.on('message', (message: Buffer) => messages.push(message));
  const closed = new Promise((resolve) => socket.once('close', resolve));
  await once(socket, 'open');
  const read = (channel: number) =>
    Buffer.concat(messages.filter(([first]) => first === channel).map((message) => message.subarray(1)));
  const write = (channel: number, data: string | Buffer) =>
    socket.send(Buffer.concat([Buffer.of(channel), Buffer.from(data)]));
  return { socket, messages, closed, read, write };
}

it('carries input to its end, both outputs and the exit code in v5', async () => {
  const client = await connect(await direct({ exec: cat }), EXEC, ['v9.channel.k8s.io', 'v5.channel.k8s.io']);
  const payload = randomBytes(2 << 20);
  for (let at = 0; at < payload.length; at += 100_000) client.write(0, payload.subarray(at, at + 100_000));
  client.write(9, 'for no channel');
  client.write(255, Buffer.of(0));
  expect(await client.closed).toBe(1000);
  expect(client.messages[0]).toEqual(Buffer.of(1));
  expect(client.read(1).equals(payload)).toBe(true);
  expect(client.read(2).toString()).toBe('done');
  expect(JSON.parse(client.read(3).toString())).toMatchObject(EXIT_3);
});

it('speaks base64, and passes on sizes', async () => {
  const exec = async (_id, _command, { stdout, resizes }) => {
    for await (const { columns, rows } of resizes) return stdout.write(`${columns}x${rows}`) && 0;
    return 1;
  };
  const client = await connect(await direct({ exec }), `${EXEC}&tty=1`, ['base64.channel.k8s.io']);
  client.socket.send(`4${btoa('{"Width":80,"Height":24}')}`);
  await client.closed;
  expect(client.messages.map(String)).toEqual(['1', `1${btoa('80x24')}`]);
});

it('holds input that the command does not read', async () => {
  const exec = vi.fn((_id, _command, _terminal, signal) => once(signal, 'abort').then(() => 0));
  const server = await direct({ exec });
  const client = await connect(server, EXEC, []);
  for (let count = 0; count < 256; count++) client.write(0, Buffer.alloc(32 << 10));
  await until(() => exec.mock.calls[0]?.[2].stdin.readableLength >= 64 << 10);
  await server.get('/healthz');
  expect(exec.mock.calls[0][2].stdin.readableLength).toBeLessThan(512 << 10);
});

it('aborts the command when the caller leaves', async () => {
  const exec = vi.fn((_id, _command, _terminal, signal) => once(signal, 'abort').then(() => 0));
  const client = await connect(await direct({ exec }), EXEC, ['v4.channel.k8s.io']);
  client.socket.close();
  expect(await exec.mock.results[0].value).toBe(0);
});

it('forwards each port on two channels that begin with its number', async () => {
  const dial = await dialling((socket) => socket.once('data', (data) => socket.end(`got ${data}`)));
  const client = await connect(await direct({ dial }), '/portForward/default/web?port=80,8080', ['v4.channel.k8s.io']);
  client.write(0, 'hi');
  await client.closed;
  expect(
    [0, 1, 2, 3].map((channel) => [client.read(channel).readUInt16LE(), client.read(channel).toString('utf8', 2)]),
  ).toEqual([
    [80, 'got hi'],
    [80, ''],
    [8080, ''],
    [8080, 'error forwarding port 8080 to the pod: connection refused'],
  ]);
});

it('refuses a protocol that it does not speak, and a port-forward with no port', async () => {
  const server = await direct({});
  await expect(connect(server, EXEC, ['chat'])).rejects.toThrow('403');
  await expect(connect(server, '/portForward/default/web', [])).rejects.toThrow('400');
});
