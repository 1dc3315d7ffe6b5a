import { chmod, chown, writeFile } from 'node:fs/promises';
import { hasCode } from '@podwright/contracts';

/** What is made in such a folder gets the folder's group. */
export const SET_GROUP_ID = 0o2000;

export interface Ownership {
  mode: number;
  user?: number;
  group?: number;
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
