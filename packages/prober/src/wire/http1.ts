import type { Socket } from 'node:net';
import { toFault } from './fault';
import { Http1Parser } from './http1-parser';
import type { Reply, Request, WantsBody } from './request';

/** One GET on an open connection. `node:http` would do, at a much higher cost for each probe. */
export function getOverHttp1(socket: Socket, request: Request, wantsBody: WantsBody): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const parser = new Http1Parser(wantsBody);
    const step = (read: () => Reply | undefined): void => {
      try {
        const reply = read();
        if (!reply) return;
        resolve(reply);
      } catch (error) {
        reject(toFault(error));
      }
      socket.destroy();
    };
    socket.on('data', (bytes: Buffer) => step(() => parser.push(bytes.toString('latin1'))));
    socket.on('end', () => step(() => parser.end()));
    socket.on('error', (error) => step(() => parser.end(toFault(error))));

    let head = `GET ${request.path} HTTP/1.1\r\nHost: ${request.authority}\r\n`;
    for (const [name, value] of request.headers) head += `${name}: ${value}\r\n`;
    socket.write(`${head}Connection: close\r\n\r\n`, 'latin1');
  });
}
