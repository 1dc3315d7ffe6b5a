import { lstat, readdir, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Transform, type Readable } from 'node:stream';
import { hasCode, onAbort, PodwrightError } from '@podwright/contracts';
import { checkPrivate } from '../private-folder';
import type { Reply, Request, SessionInput } from '../protocol';

/** A `run` or an `agent` on this machine. */
export interface Peer {
  /** Such as `run-4711`, after its process ID. */
  name: string;
  path: string;
}

const ANSWER_TIMEOUT_MS = 5000;
// A socket refuses connections between its bind and its listen too.
const SETTLED_MS = 10_000;

/** Every socket in the folder. Some may be left over from a process that was killed. */
export async function findPeers(folder: string): Promise<Peer[]> {
  try {
    await checkPrivate(folder);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  }
  const files = (await readdir(folder)).filter((file) => /^(run|agent)-\d+\.\w*\.sock$/.test(file)).sort();
  return files.map((file) => ({ name: file.split('.')[0]!, path: join(folder, file) }));
}

/** Rejects with `ECONNREFUSED` or `ENOENT` if the peer is gone, and with `unavailable` if it goes midway. */
export async function* ask<T>(
  peer: Peer,
  request: Request,
  options: { input?: Readable; signal?: AbortSignal } = {},
): AsyncIterable<T> {
  const { input, signal } = options;
  const socket = connect(peer.path).on('error', () => {});
  const unlisten = onAbort(signal, () => socket.destroy(signal?.reason as Error));
  if (request.ask !== 'logs' && !input) {
    socket.setTimeout(ANSWER_TIMEOUT_MS, () =>
      socket.destroy(new PodwrightError('timeout', `${peer.name} does not answer. Is it suspended?`)),
    );
  }
  socket.write(`${JSON.stringify(request)}\n`);
  input
    ?.map((message) => `${JSON.stringify(message)}\n`)
    .on('error', () => {})
    .pipe(socket, { end: false });
  try {
    for await (const line of createInterface({ input: socket })) {
      const reply = parseReply(line);
      if (!reply) break;
      if ('end' in reply) return;
      if ('error' in reply) throw new PodwrightError(reply.error.code, reply.error.message);
      yield reply.value as T;
    }
    throw new PodwrightError('unavailable', `${peer.name} ended before it had answered.`);
  } catch (error) {
    if (hasCode(error, 'ECONNREFUSED')) await removeStale(peer.path);
    throw error;
  } finally {
    unlisten();
    socket.destroy();
  }
}

/** The bytes as the input of a session. */
export function toSessionInput(bytes: Readable): Readable {
  const messages = new Transform({
    readableObjectMode: true,
    transform: (chunk: Buffer, _, done) => done(null, { stdin: chunk.toString('base64') } satisfies SessionInput),
    flush: (done) => done(null, { endOfInput: true } satisfies SessionInput),
  });
  return bytes.pipe(messages);
}

function parseReply(line: string): Reply | undefined {
  try {
    return JSON.parse(line) as Reply;
  } catch {
    return undefined;
  }
}

async function removeStale(path: string): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (stats && Date.now() - stats.mtimeMs > SETTLED_MS) await rm(path, { force: true });
}
