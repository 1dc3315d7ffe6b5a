import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const host = '127.0.0.1';

/** Answers with its name and what it was sent, once that has ended. */
export async function tcpServer(name: string, port = 0) {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let got = '';
    socket.on('data', (bytes) => (got += bytes)).on('end', () => socket.end(name + got));
    socket.on('error', () => {});
  });
  await once(server.listen(port, host), 'listening');
  onTestFinished(() => void server.close());
  return { host, port: server.address().port };
}

export async function udpServer(name: string) {
  const socket = createSocket('udp4', (bytes, client) => socket.send(name + bytes, client.port, client.address));
  await once(socket.bind(0, host), 'listening');
  onTestFinished(() => void socket.close());
  return { host, port: socket.address().port };
}

export const askTcp = (address, sent = '') => text(connect({ host, ...address, allowHalfOpen: true }).end(sent));

/** Each call of what it returns sends one datagram from the same port. */
export function udpClient(address) {
  const socket = createSocket('udp4');
  onTestFinished(() => void socket.close());
  return async (sent = '') => {
    socket.send(sent, address.port, address.host ?? host);
    return String((await once(socket, 'message'))[0]);
  };
}
