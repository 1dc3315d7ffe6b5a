import { once } from 'node:events';
import { chmod } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { messageOf, PodwrightError } from '@podwright/contracts';
import { makePrivate } from './private-folder';
import type { Reply, Request } from './protocol';

export type Answer = (request: Request, signal: AbortSignal) => Iterable<unknown> | AsyncIterable<unknown>;

const MAX_REQUEST_CHARACTERS = 64 * 1024;

/** Listens on `<folder>/<name>.<random>.sock` until the returned function is called. */
export async function listen(options: { folder: string; name: string; answer: Answer }): Promise<() => Promise<void>> {
  await makePrivate(options.folder);
  // Names hold a process ID, which two PID namespaces that share the folder may both have.
  const path = join(options.folder, `${options.name}.${Math.random().toString(36).slice(2, 8)}.sock`);
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy());
    void serve(socket, options.answer);
  });
  await once(server.listen(path), 'listening');
  await chmod(path, 0o600);
  return async () => {
    const closed = once(server.close(), 'close');
    for (const socket of sockets) socket.destroy();
    await closed;
  };
}

async function serve(socket: Socket, answer: Answer): Promise<void> {
  const closed = new AbortController();
  socket.on('close', () => closed.abort());
  const encode = (reply: Reply): string => `${JSON.stringify(reply)}\n`;
  try {
    for await (const value of answer(JSON.parse(await firstLine(socket)) as Request, closed.signal)) {
      if (!socket.write(encode({ value }))) await once(socket, 'drain', { signal: closed.signal });
    }
    socket.end(encode({ end: true }));
  } catch (error) {
    const code = error instanceof PodwrightError ? error.code : 'operation-failed';
    socket.end(encode({ error: { code, message: messageOf(error) } }));
  }
}

/** The socket keeps flowing afterwards, which is how the caller's leaving is noticed. */
function firstLine(socket: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = '';
    const read = (piece: string): void => {
      text += piece;
      if (text.includes('\n')) resolve(text.slice(0, text.indexOf('\n')));
      else if (text.length > MAX_REQUEST_CHARACTERS) reject(new PodwrightError('limit-exceeded', 'Request too long'));
      else return;
      socket.off('data', read);
    };
    socket.setEncoding('utf8').on('data', read);
  });
}
