import { open, stat, type FileHandle } from 'node:fs/promises';
import { hasCode, messageOf, PodwrightError, type LogEntry } from '@podwright/contracts';
import { createLogParser } from './format';
import { findTail } from './tail';

/** One file of a log, which stays readable after it has been renamed or removed. */
export interface LogFile {
  /** What has been written since the last call. */
  drain(): AsyncIterable<LogEntry>;
  /** Whether another file has its name now. */
  isReplaced(): Promise<boolean>;
  close(): Promise<void>;
}

const READ_BYTES = 64 * 1024;

/** Resolves to nothing if there is no such file, as before a start or in the middle of a rotation. */
export async function openLogFile(path: string, tail?: number): Promise<LogFile | undefined> {
  let handle: FileHandle | undefined;
  try {
    handle = await open(path);
    return reader(path, handle, tail === undefined ? 0 : await findTail(handle, tail));
  } catch (cause) {
    await handle?.close();
    if (hasCode(cause, 'ENOENT')) return undefined;
    throw new PodwrightError('operation-failed', `Cannot read the log ${path}: ${messageOf(cause)}`, { cause });
  }
}

function reader(path: string, handle: FileHandle, start: number): LogFile {
  const parse = createLogParser();
  const scratch = Buffer.allocUnsafe(READ_BYTES);
  let position = start;
  return {
    async *drain() {
      // Up to the present end and no further, or a container that writes fast enough would keep it reading for ever.
      const { size } = await handle.stat();
      while (position < size) {
        const { bytesRead } = await handle.read(scratch, 0, READ_BYTES, position);
        if (bytesRead === 0) return;
        position += bytesRead;
        yield* parse(Buffer.from(scratch.subarray(0, bytesRead)));
      }
    },
    async isReplaced() {
      const [named, held] = await Promise.all([stat(path).catch(() => undefined), handle.stat()]);
      return named !== undefined && named.ino !== held.ino;
    },
    close: () => handle.close(),
  };
}
