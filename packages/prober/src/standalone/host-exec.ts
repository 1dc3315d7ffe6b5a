import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import { hasCode, type ExecResult } from '@podwright/contracts';
import { MAX_OUTPUT_BYTES } from '../wire/request';

/** How long output is awaited after the exit. A child left in the background may hold the pipes for ever. */
const LAST_OUTPUT_MS = 50;

/** Runs a command on this host, with no shell. When the signal aborts, it is killed with all that it started. */
export function execOnHost([file, ...args]: string[], { signal }: { signal: AbortSignal }): Promise<ExecResult> {
  return new Promise((resolve, reject) => {
    const hasGroups = process.platform !== 'win32';
    const { spawn } = process.getBuiltinModule('node:child_process');
    const child = spawn(file!, args, { stdio: ['ignore', 'pipe', 'pipe'], detached: hasGroups });
    child.on('error', (cause) =>
      reject(isNotFound(file!, cause) ? new Error(`Cannot run ${file}: command not found`, { cause }) : cause),
    );
    if (child.pid === undefined) return;
    const { pid } = child;
    const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
    let timer: NodeJS.Timeout | undefined;
    const finish = (code: number | null): void => {
      resolve({ exitCode: code ?? 128, output: Buffer.concat([...stdout, ...stderr]).toString() });
    };

    child.on('close', finish);
    child.on('exit', (code) => {
      if (!signal.aborted) timer = setTimeout(finish, LAST_OUTPUT_MS, code);
    });
    signal.addEventListener('abort', () => {
      clearTimeout(timer);
      child.stdout.destroy();
      child.stderr.destroy();
      child.unref();
      try {
        process.kill(hasGroups ? -pid : pid, 'SIGKILL');
      } catch {
        // Nothing of it is left.
      }
    });
  });
}

/** A search of `PATH` ends in EACCES if it passed a folder that this user cannot read, though no folder has the program. */
export function isNotFound(file: string, spawnError: unknown): boolean {
  if (!hasCode(spawnError, 'EACCES') || file.includes('/')) return hasCode(spawnError, 'ENOENT', 'ENOTDIR');
  return !(process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, file)));
}

/** Reads on past the cap, so that the command never blocks on a full pipe. */
function collect(stream: Readable): Buffer[] {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on('data', (chunk: Buffer) => {
    if (size < MAX_OUTPUT_BYTES) chunks.push(chunk);
    size += chunk.length;
  });
  return chunks;
}
