// The targets: a process that answers 200 on several loopback ports, as cheaply as Node can. It prints the ports, and
// then, for each line that it reads, how many requests it has answered.
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

// Several, so that the highest rates do not run out of source ports for one address.
const PORTS = 16;
const REPLY = Buffer.from('HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok');

let answered = 0;
const ports: number[] = [];
while (ports.length < PORTS) {
  const server = createServer((socket) => {
    socket.on('error', () => {});
    socket.once('data', () => {
      answered += 1;
      socket.write(REPLY, () => socket.destroy());
    });
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  ports.push((server.address() as AddressInfo).port);
}
console.log(JSON.stringify(ports));
process.stdin.on('data', () => console.log(answered)).on('end', () => process.exit());
