// For the agent's own folders. These use Node's thread pool, so a path that a pod chooses goes to `tenant-paths.ts`.
import { lstat, mkdir, readdir } from 'node:fs/promises';
import { hasCode } from '@podwright/contracts';

/** For a `catch`: what is not there is nothing, and any other error stands. */
export function ignoreMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT')) return undefined;
  throw error;
}

/** A link exists wherever it leads. */
export async function exists(path: string): Promise<boolean> {
  return (await lstat(path).catch(ignoreMissing)) !== undefined;
}

/** None if there is no such folder. */
export async function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: unknown) => (hasCode(error, 'ENOTDIR') ? [] : (ignoreMissing(error) ?? [])));
}

/** Volumes are open to any user of the pod, so it is the folders above them that keep the host's users out. */
export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}
