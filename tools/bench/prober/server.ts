// The targets: a process that answers 200 on several loopback ports, as cheaply as Node can, and prints the ports.
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

// Several, so that the highest rates do not run out of source ports for one address.
const PORTS = 16;
const REPLY = Buffer.from('HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok');

const ports: number[] = [];
while (ports.length < PORTS) {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(REPLY)));
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  ports.push((server.address() as AddressInfo).port);
}
console.log(JSON.stringify(ports));
process.stdin.resume().on('end', () => process.exit());
