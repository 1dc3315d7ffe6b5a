import { chmod, chown, lstat, mkdir, readdir, writeFile } from 'node:fs/promises';
import { hasCode } from '@podwright/contracts';

/** What is made in such a folder gets the folder's group. */
export const SET_GROUP_ID = 0o2000;

export interface Ownership {
  mode: number;
  user?: number;
  group?: number;
}

/** For a `catch`: what is not there is nothing, and any other error stands. */
export function ignoreMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT')) return undefined;
  throw error;
}

/** A link exists wherever it leads. */
export async function exists(path: string): Promise<boolean> {
  return (await lstat(path).catch(ignoreMissing)) !== undefined;
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(ignoreMissing)) ?? [];
}

/** Volumes are open to any user of the pod, so it is the folders above them that keep the host's users out. */
export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

/** An agent that may not give a file away lets every user do what that owner could have done. */
export async function setOwnership(path: string, { mode, user, group }: Ownership): Promise<void> {
  try {
    if (user !== undefined || group !== undefined) await chown(path, user ?? -1, group ?? -1);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EINVAL')) throw error;
    return chmod(path, (mode & 0o777) | ((mode >> (user === undefined ? 3 : 6)) & 0o5));
  }
  await chmod(path, mode);
}

/** Writes in place, so that containers which have the file mounted see it, and whatever the umask. */
export async function writeWithMode(path: string, text: string, mode: number): Promise<void> {
  await writeFile(path, text);
  await chmod(path, mode);
}
