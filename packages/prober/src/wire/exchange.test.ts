import net from 'node:net';
import { expect, it } from 'vitest';
import { probe } from '../index';
import { CLOSED_PORT, listen } from '../peers.test-kit';

it('gives each attempt its own connection and its own answer, however the one before it ended', async () => {
  const OK = 'HTTP/1.1 200 OK\r\n';
  const endings = [
    ['success', (socket, id) => socket.write(`${OK}Content-Length: ${id.length}\r\n\r\n${id}and more`)],
    ['success', (socket, id) => socket.end(`${OK}Content-Length: ${id.length}\r\n\r\n${id}`)],
    ['success', (socket, id) => socket.end(`${OK}\r\n${id}`)],
    ['failure', (socket) => socket.resetAndDestroy()],
    ['failure', (socket) => socket.write('noise')],
    ['aborted', (_, id) => aborts.get(id).abort()],
  ];
  const aborts = new Map();
  let connections = 0;
  const server = net.createServer((socket) => {
    connections += 1;
    socket.once('data', (request) => {
      const id = /\d+/.exec(request)[0];
      endings[id % endings.length][1](socket, id);
    });
  });
  const port = await listen(server);

  async function series(from) {
    for (let id = from; id < from + 60; id += 1) {
      aborts.set(`${id}`, new AbortController());
      const options = { timeoutMs: 20_000, signal: aborts.get(`${id}`).signal };
      const result = await probe(`http://127.0.0.1:${port}/${id}`, options).catch(() => ({ status: 'aborted' }));
      const [status] = endings[id % endings.length];
      expect(result).toMatchObject(status === 'success' ? { status, output: `${id}` } : { status });
      if (id % 7 === 0)
        expect((await probe(`http://127.0.0.1:${CLOSED_PORT}`, { timeoutMs: 20_000 })).reason).toBe('refused');
    }
  }
  await Promise.all([0, 101, 202, 303].map(series));
  expect(connections).toBe(240);
});
