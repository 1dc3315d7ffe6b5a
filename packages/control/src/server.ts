import { once } from 'node:events';
import { chmod } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { Transform, type Readable } from 'node:stream';
import { messageOf, PodwrightError } from '@podwright/contracts';
import { makePrivate } from './private-folder';
import type { Reply, Request } from './protocol';

export type Answer = (
  request: Request,
  /** `input` has the messages after the request, and `signal` aborts when the caller leaves. */
  call: { input: Readable; signal: AbortSignal },
) => Iterable<unknown> | AsyncIterable<unknown>;

/** Room for the longest command line. */
const MAX_LINE_CHARACTERS = 4 * 2 ** 20;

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
  const { signal } = closed;
  const input = messagesOf(socket);
  try {
    await once(input, 'readable', { signal });
    for await (const value of answer(input.read() as Request, { input, signal })) {
      if (!socket.write(encode({ value }))) await once(socket, 'drain', { signal });
    }
    socket.end(encode({ end: true }));
  } catch (error) {
    const code = error instanceof PodwrightError ? error.code : 'operation-failed';
    socket.end(encode({ error: { code, message: messageOf(error) } }));
  }
  // Input that is still on its way must not keep the caller from reading the answer.
  socket.unpipe().resume();
}

/** Each line's value. It fails for a line that is too long, or is not JSON. */
function messagesOf(socket: Socket): Transform {
  let held = '';
  const messages = new Transform({
    objectMode: true,
    transform(piece: string, _, done) {
      const lines = (held + piece).split('\n');
      held = lines.pop()!;
      try {
        if (held.length > MAX_LINE_CHARACTERS) throw new PodwrightError('limit-exceeded', 'Request too long');
        for (const line of lines) this.push(JSON.parse(line));
        done();
      } catch (error) {
        done(error as Error);
      }
    },
  });
  return socket.setEncoding('utf8').pipe(messages.on('error', () => {}));
}
