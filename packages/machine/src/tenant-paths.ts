// A path that a pod chooses may be on a file system that never answers. A call on Node's thread pool would then keep
// its thread for good, and the process could not even exit. So each call here is a child process, which can be killed.
import { isAbsolute } from 'node:path';
import { PodwrightError, sleep, systemClock, withDeadline, type PodSecurityContext } from '@podwright/contracts';
import { startProgram, waitFor, type Child } from './programs';

export type PathKind = 'directory' | 'file' | 'socket' | 'character-device' | 'block-device' | 'other';

export interface FileSystemUsage {
  capacityBytes: number;
  /** To a user who is not root. */
  availableBytes: number;
  usedBytes: number;
  inodes: number;
  inodesFree: number;
  inodesUsed: number;
}

const CALL_TIMEOUT_MS = 60_000;
const WALK_TIMEOUT_MS = 600_000;
const MAX_UNKILLABLE = 256;
const UNKILLABLE_POLL_MS = 250;

/** By path, how many processes have been killed and have not exited. */
const unkillable = new Map<string, number>();

/** Runs a child that works on `path`. While an earlier one on that path cannot be killed, it waits in place of adding one. */
export async function onTenantPath<T>(path: string, signal: AbortSignal, start: () => Child<T>): Promise<T> {
  if (!isAbsolute(path)) throw new PodwrightError('invalid-argument', `${JSON.stringify(path)} is not absolute`);
  while (unkillable.has(path)) await sleep(systemClock, UNKILLABLE_POLL_MS, signal);
  signal.throwIfAborted();
  if (unkillable.size >= MAX_UNKILLABLE) {
    const [example] = unkillable.keys();
    const message = `${MAX_UNKILLABLE} paths hang on this node, such as ${example}. Repair or unmount their file system`;
    throw new PodwrightError('limit-exceeded', message);
  }
  const child = start();
  const count = (change: number): void => {
    const left = (unkillable.get(path) ?? 0) + change;
    if (left > 0) unkillable.set(path, left);
    else unkillable.delete(path);
  };
  const kill = (): void => {
    count(1);
    void child.result.catch(() => {}).then(() => count(-1));
    child.kill();
  };
  return waitFor({ ...child, kill }, signal);
}

function run(path: string, command: string[], signal: AbortSignal, ms?: number): Promise<string> {
  const work = (inner: AbortSignal): Promise<string> => onTenantPath(path, inner, () => startProgram(command));
  return ms ? withDeadline({ clock: systemClock, ms, signal, what: `Reaching ${path}` }, work) : work(signal);
}

// `test` does not say why it fails, and `ls` does.
const KIND_SCRIPT = `for kind in d:directory f:file S:socket c:character-device b:block-device e:other; do
  [ "-\${kind%:*}" "$0" ] && echo "\${kind#*:}" && exit
done
why=$(ls -dL "$0" 2>&1 >/dev/null)
echo "!\${why##*: }"`;

/** What the path leads to, links followed. Nothing if it is missing. */
export async function kindOfPath(path: string, signal: AbortSignal): Promise<PathKind | undefined> {
  const answer = await run(path, ['sh', '-c', KIND_SCRIPT, path], signal, CALL_TIMEOUT_MS);
  if (!answer.startsWith('!')) return answer as PathKind;
  // With no reason, it has appeared since the tests.
  if (answer === '!' || answer === '!No such file or directory') return undefined;
  throw new PodwrightError('operation-failed', `Cannot reach ${path}: ${answer.slice(1)}`);
}

/** Makes a folder with its parents (0755), or an empty file (0644). One that exists is left as it is. */
export async function makePath(path: string, kind: 'directory' | 'file', signal: AbortSignal): Promise<void> {
  const script = `umask 022; ${kind === 'directory' ? 'exec mkdir -p "$0"' : ': >>"$0"'}`;
  await run(path, ['sh', '-c', script, path], signal, CALL_TIMEOUT_MS);
}

/** What a tree takes of its own file system, measured at the lowest priority. It follows no link. Linux only. */
export async function measureTree(path: string, signal: AbortSignal): Promise<{ bytes: number; inodes: number }> {
  const total = async (unit: string): Promise<number> => {
    // A file that goes during the walk makes `du` fail, though it still prints the total.
    const script = `exec nice -n 19 du -sx ${unit} "$0" 2>/dev/null`;
    const output = await run(path, ['sh', '-c', script, path], signal, WALK_TIMEOUT_MS).catch((error: unknown) => {
      if (!(error instanceof PodwrightError) || error.code !== 'operation-failed') throw error;
      return error.message.replace('sh failed: ', '');
    });
    if (/^\d+\t/.test(output)) return parseInt(output);
    throw new PodwrightError('not-found', `Cannot measure ${path}: it is missing, or cannot be read`);
  };
  return { bytes: (await total('-k')) * 1024, inodes: await total('--inodes') };
}

/** The size and use of the file system that the path is on. Linux only. */
export async function measureFileSystem(path: string, signal: AbortSignal): Promise<FileSystemUsage> {
  const output = await run(path, ['stat', '-f', '-c', '%S %b %f %a %c %d', path], signal, CALL_TIMEOUT_MS);
  const [unit = 0, blocks = 0, free = 0, available = 0, inodes = 0, inodesFree = 0] = output.split(' ').map(Number);
  return {
    capacityBytes: blocks * unit,
    availableBytes: available * unit,
    usedBytes: (blocks - free) * unit,
    inodes,
    inodesFree,
    inodesUsed: inodes - inodesFree,
  };
}

/**
 * Gives a writable volume to the pod's `fsGroup`, if it has one: files get the group and `ug+rw`, folders `ug+rwx,g+s`.
 * It follows no link within the volume, and has no deadline of its own: a call that is repeated goes on where the last
 * one stopped, since what complies already is not touched.
 */
export async function applyFsGroup(
  path: string,
  { fsGroup, fsGroupChangePolicy }: Pick<PodSecurityContext, 'fsGroup' | 'fsGroupChangePolicy'>,
  signal: AbortSignal,
): Promise<void> {
  if (fsGroup === undefined || fsGroup === null) return;
  const find = (...words: string[][]): Promise<string> =>
    run(path, ['find', '-H', path, '-xdev', '-ignore_readdir_race', ...words.flat()], signal);
  const group = ['-gid', String(fsGroup)];
  if (fsGroupChangePolicy === 'OnRootMismatch' && (await find(['-maxdepth', '0', '-perm', '-2770'], group))) return;

  // `-execdir` runs in the folder that `find` has open, so swapping a folder for a link leads nowhere else.
  const change = (exec: string, chgrp: string[]): string[] => [
    ...['(', '!', ...group, exec, ...chgrp, `+${fsGroup}`, '{}', '+', ')', ','],
    ...['(', '-type', 'd', '!', '-perm', '-2770', exec, 'chmod', 'ug+rwx,g+s', '{}', '+', ')', ','],
    ...['(', '!', '-type', 'd,l', '!', '-perm', '-660', exec, 'chmod', 'ug+rw', '{}', '+', ')'],
  ];
  await find(['-mindepth', '1'], change('-execdir', ['chgrp', '-h']));
  // The root goes last, so that `OnRootMismatch` never takes an interrupted walk for a finished one.
  await find(['-maxdepth', '0'], change('-exec', ['chgrp']));
}
