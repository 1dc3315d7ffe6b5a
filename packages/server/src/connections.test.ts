import { EventEmitter, once } from 'node:events';
import { connect } from 'node:net';
import { createManualClock } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { AUTHORIZE_WITHIN_MS, limitUnauthorized, MAX_UNAUTHORIZED, paceHandshakes } from './connections';
import { startServer, until } from './server.test-kit';

async function open(port: number) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return socket.resume();
}

it('closes the oldest idle connections past the bound, and still serves a new caller', async () => {
  const { port, get } = await startServer();
  const idle = [];
  for (let count = 0; count < MAX_UNAUTHORIZED + 9; count++) idle.push(await open(port));
  expect((await get('/pods')).status).toBe(200);
  await until(() => idle.slice(0, 10).every(({ closed }) => closed));
  expect(idle.slice(10).filter(({ closed }) => closed)).toEqual([]);
});

it('closes a connection that makes no authorized request in time, and not one that has', async () => {
  const done = new EventEmitter();
  const slow = async ({ response }) => {
    response.write('a');
    await once(done, 'done');
    response.write('b');
  };
  const { port, send, clock } = await startServer({ routes: { '/slow': slow } });
  const idle = await open(port);
  const [response] = await once(send('/slow'), 'response');
  await clock.advance(AUTHORIZE_WITHIN_MS);
  await until(() => idle.closed);
  done.emit('done');
  expect((await response.toArray()).join('')).toBe('ab');
});

it('makes room at the cost of the address that has the most connections', () => {
  const limit = limitUnauthorized(createManualClock(), 3);
  const closed = [];
  for (const [remotePort, remoteAddress] of ['api', 'flood', 'flood', 'flood', 'flood'].entries()) {
    limit.add({ remoteAddress, remotePort, once() {}, destroy: () => closed.push(remotePort) });
  }
  expect(closed).toEqual([1, 2]);
});

it('begins one handshake in each turn of the event loop', async () => {
  const turns = [];
  let turn = 0;
  let timer;
  const count = () => (timer = setImmediate(() => (turn++, count())));
  count();
  const server = paceHandshakes({ emit: (_, socket) => turns.push(turn) && socket.destroy() });
  onTestFinished(() => void (clearImmediate(timer), server.close()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sockets = await Promise.all(Array.from({ length: 20 }, () => open(server.address().port)));
  for (const socket of sockets) socket.write('hello');
  await until(() => turns.length === 20);
  expect(new Set(turns).size).toBe(20);
});
