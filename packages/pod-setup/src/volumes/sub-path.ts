import { constants } from 'node:fs';
import { mkdir, rmdir, unlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { hasCode, PodwrightError } from '@podwright/contracts';
import {
  detachMounts,
  ignoreMissing,
  isWithin,
  makePrivateFolder,
  mount,
  type Files,
  type FileStats,
} from '@podwright/machine';
import { segmentsOf } from '../layout';

export interface SubPathRequest {
  volumePath: string;
  subPath: string;
  /** Names it in errors. */
  what: string;
  /** Whether missing folders are made, with the volume's own mode. */
  create: boolean;
}

/** A file or folder within a volume. */
export interface Entry {
  /** With no link in it, when it was looked at. */
  path: string;
  /** Leads to this very entry for as long as it is open, whatever has become of its name. */
  openPath: string;
  stats: FileStats;
  close(): Promise<void>;
}

// Linux only, and not among Node's constants. It opens a name for reference alone, so a FIFO or a device does nothing.
const O_PATH = 0o10000000;
const MAX_LINKS = 40;

export const isOfType = ({ mode }: FileStats, type: number): boolean => (Number(mode) & constants.S_IFMT) === type;

/**
 * Opens a path in a volume that containers can change at any moment. The kernel would follow their links anywhere on
 * the host, so it is opened a segment at a time, following nothing. Links that stay within the volume are resolved
 * here: every file of a ConfigMap is one.
 */
export async function withSubPath<T>(
  files: Files,
  request: SubPathRequest,
  use: (entry: Entry) => Promise<T>,
): Promise<T> {
  try {
    const entry = await walk(files, request);
    return await use(entry).finally(() => entry.close());
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error && 'code' in error)) throw error;
    // Node's message, and so the error as a cause, would show the expanded path.
    const code = hasCode(error, 'ENOENT') ? 'not-found' : 'operation-failed';
    throw new PodwrightError(code, `${request.what} cannot be opened: ${String(error.code)}`);
  }
}

async function walk(files: Files, { volumePath, subPath, what, create }: SubPathRequest): Promise<Entry> {
  const leadsOut = (): Error =>
    new PodwrightError('unsafe-path', `${what} is a link that may lead out of the volume. Remove the link`);
  const root = await files.realpath(volumePath);
  let pending = segmentsOf(subPath, what);
  // How many of the pending segments are a link's target. Those are never made.
  let linked = 0;
  let current = await openEntry(files, root, root);
  const mode = Number(current.stats.mode) & 0o7777;
  const moveTo = async (path: string, via: string): Promise<void> => {
    const previous = current;
    current = await openEntry(files, path, via);
    await previous.close();
  };

  try {
    for (let links = 0; pending[0] !== undefined;) {
      const via = `${current.openPath}/${pending[0]}`;
      const path = join(current.path, pending.shift()!);
      const stats = await files.lstat(via).catch(ignoreMissing);
      if (!stats && linked > 0) throw leadsOut();
      linked = Math.max(0, linked - 1);

      if (stats && isOfType(stats, constants.S_IFLNK)) {
        const target = resolve(current.path, await files.readlink(via));
        const base = [root, resolve(volumePath)].find((folder) => isWithin(target, folder));
        if (!base || ++links > MAX_LINKS) throw leadsOut();
        const segments = segmentsOf(relative(base, target), what);
        [pending, linked] = [[...segments, ...pending], linked + segments.length];
        await moveTo(root, root);
        continue;
      }
      const isNew = !stats && create && (await makeFolder(files, via));
      await moveTo(path, via);
      if (isOfType(current.stats, constants.S_IFLNK)) throw leadsOut();
      if (isNew && isOfType(current.stats, constants.S_IFDIR)) await files.chmod(current.openPath, mode);
    }
    return current;
  } catch (error) {
    await current.close();
    throw error;
  }
}

/** Node has no `openat`, but a name under a descriptor's entry in `/proc` is looked up in that very folder. */
async function openEntry(files: Files, path: string, via: string): Promise<Entry> {
  if (process.platform !== 'linux')
    return { path, openPath: path, stats: await files.lstat(via), close: async () => {} };
  const descriptor = await files.open(via, O_PATH | constants.O_NOFOLLOW);
  const close = (): Promise<void> => files.close(descriptor);
  const stats = await files.fstat(descriptor).catch((error: Error) => close().then(() => Promise.reject(error)));
  return { path, openPath: `/proc/${files.pid}/fd/${descriptor}`, stats, close };
}

/** Whether it made one. `mkdir` never follows a link at the end of a path. */
async function makeFolder(files: Files, path: string): Promise<boolean> {
  try {
    await files.mkdir(path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  }
}

/** Mounts the open entry at `pin`, which no container can reach, so that the runtime follows no link of theirs. */
export async function pinEntry(
  files: Files,
  { openPath, stats }: Entry,
  { pin, what, signal }: { pin: string; what: string; signal: AbortSignal },
): Promise<void> {
  const isEntry = (pinned?: FileStats): boolean => pinned?.dev === stats.dev && pinned.ino === stats.ino;
  // A pin of a file that the server has since removed answers with an error.
  const earlier = await files.lstat(pin).catch((error: unknown) => (hasCode(error, 'ENOENT') ? undefined : 'stale'));
  if (earlier !== 'stale' && isEntry(earlier)) return;

  await makePrivateFolder(dirname(pin));
  if (earlier) {
    // An earlier instance's file has been replaced since. Neither call can remove anything through a mount.
    await detachMounts([pin], signal);
    await (isOfType(await files.lstat(pin), constants.S_IFDIR) ? rmdir(pin) : unlink(pin));
  }
  await (isOfType(stats, constants.S_IFDIR) ? mkdir(pin) : writeFile(pin, '', { flag: 'wx' }));
  await mount({ source: openPath, target: pin, options: ['bind'] }, signal);
  if (!isEntry(await files.lstat(pin)))
    throw new PodwrightError('unsafe-path', `${what} changed while it was being mounted`);
}
