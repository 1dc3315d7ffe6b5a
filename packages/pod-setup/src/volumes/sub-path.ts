import { constants } from 'node:fs';
import { chmod, lstat, mkdir, open, realpath, rmdir, stat, unlink, writeFile, type FileHandle } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { hasCode, PodwrightError } from '@podwright/contracts';
import { isWithin, stepsOf } from '../layout';
import { exists, ignoreMissing, makePrivateFolder } from '../machine/files';
import { mountsUnder, type Mounter } from '../machine/mounts';
import type { Workshop } from '../workshop';

export interface SubPathRequest {
  volumePath: string;
  subPath: string;
  /** Where to mount it, out of any container's reach. */
  pin: string;
  /** Names it in errors. */
  what: string;
  signal: AbortSignal;
}

/** A path under `root` in which, when it was looked at, no step was a link. The last steps may not exist yet. */
interface Route {
  root: string;
  steps: string[];
  /** For the folders that are missing: the volume's own. */
  mode: number;
  what: string;
}

// Linux only, and not among Node's constants. It opens a name for reference alone, so a FIFO or a device does nothing.
const O_PATH = 0o10000000;

/**
 * Resolves to the host path to mount for a `subPath`. Containers can change the volume at any moment, and the runtime
 * would follow a link with the host's eyes. So the path is opened a step at a time, following nothing, and the open
 * file is mounted where they cannot reach it. An agent that may not mount can only check the path, and pass it on.
 */
export async function resolveSubPath({ mounter }: Pick<Workshop, 'mounter'>, request: SubPathRequest): Promise<string> {
  try {
    const route = await findRoute(request);
    if (!mounter) return await walkByName(route);
    const file = await walkByDescriptor(route);
    await pinFile(mounter, file, request).finally(() => file.close());
    return request.pin;
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error && 'code' in error)) throw error;
    // Node's message, and so the error as a cause, would show the expanded path.
    throw new PodwrightError('operation-failed', `${request.what} cannot be opened: ${String(error.code)}`);
  }
}

/** Links that stay within the volume are fine: every file of a ConfigMap is one. */
async function findRoute({ volumePath, subPath, what }: SubPathRequest): Promise<Route> {
  const root = await realpath(volumePath);
  const missing = stepsOf(subPath, what);
  let found = root;
  while (missing[0] !== undefined) {
    const next = await realpath(join(found, missing[0])).catch(ignoreMissing);
    if (next === undefined) break;
    if (!isWithin(next, root)) throw leadsOut(what);
    found = next;
    missing.shift();
  }
  const steps = [...stepsOf(relative(root, found), what), ...missing];
  return { root, steps, mode: (await stat(root)).mode & 0o7777, what };
}

function leadsOut(what: string): PodwrightError {
  return new PodwrightError('unsafe-path', `${what} is a link that may lead out of the volume. Remove the link`);
}

/** Whether it made one. `mkdir` never follows a link at the end of a path. */
async function makeIfMissing(path: string): Promise<boolean> {
  if (await exists(path)) return false;
  try {
    await mkdir(path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  }
}

async function walkByName({ root, steps, mode, what }: Route): Promise<string> {
  let path = root;
  for (const step of steps) {
    path = join(path, step);
    if (await makeIfMissing(path)) await chmod(path, mode);
    if ((await lstat(path)).isSymbolicLink()) throw leadsOut(what);
  }
  return path;
}

/** Node has no `openat`, but a name under a descriptor's entry in `/proc` is looked up in that very folder. */
async function walkByDescriptor({ root, steps, mode, what }: Route): Promise<FileHandle> {
  let file = await open(root, O_PATH);
  try {
    for (const step of steps) {
      const parent = file;
      const path = `/proc/self/fd/${parent.fd}/${step}`;
      const isNew = await makeIfMissing(path);
      file = await open(path, O_PATH | constants.O_NOFOLLOW);
      await parent.close();
      const stats = await file.stat();
      if (stats.isSymbolicLink()) throw leadsOut(what);
      if (isNew && stats.isDirectory()) await chmod(`/proc/self/fd/${file.fd}`, mode);
    }
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}

async function pinFile(mounter: Mounter, file: FileHandle, { pin, what, signal }: SubPathRequest): Promise<void> {
  const wanted = await file.stat({ bigint: true });
  const isPinned = async (): Promise<boolean> => {
    const pinned = await lstat(pin, { bigint: true }).catch(ignoreMissing);
    return pinned?.dev === wanted.dev && pinned.ino === wanted.ino;
  };
  if (await isPinned()) return;

  await makePrivateFolder(dirname(pin));
  if (await exists(pin)) {
    // An earlier instance's file has been replaced since. Neither call can remove anything through a mount.
    await mounter.detach(await mountsUnder(await realpath(pin)), signal);
    await ((await lstat(pin)).isDirectory() ? rmdir(pin) : unlink(pin));
  }
  await (wanted.isDirectory() ? mkdir(pin) : writeFile(pin, '', { flag: 'wx' }));
  await mounter.bindDescriptor(file.fd, pin, signal);
  if (!(await isPinned())) throw new PodwrightError('unsafe-path', `${what} changed while it was being mounted`);
}
