import { lstat } from 'node:fs/promises';
import { hasCode, PodwrightError, type Runtime } from '@podwright/contracts';
import { exists, ignoreMissing } from './files';
import { asInMountTable, mountsUnder } from './mounts';
import { runProgram } from './programs';

/** Rejects with `unsafe-path` if anything is mounted at or under the paths. */
export async function requireUnmounted(...paths: string[]): Promise<void> {
  const [point] = await mountsUnder(...paths);
  if (!point) return;
  const message = `${point} is still mounted, and what it holds may be someone's data. Unmount it, and it will be removed`;
  throw new PodwrightError('unsafe-path', message);
}

/**
 * Removes files and folders of any size and depth, whose parents must be the agent's own. It follows no link, and
 * removes nothing while the mount table shows a mount within: a bind mount cannot be told by its device.
 */
export async function removeTrees(paths: string[], signal: AbortSignal): Promise<void> {
  await requireUnmounted(...paths);
  const trees: string[] = [];
  for (const path of paths) if (await exists(path)) trees.push(await asInMountTable(path));
  // `-xdev` keeps it out of a file system that has been mounted since the check.
  if (trees.length > 0) await runProgram(['find', ...trees, '-xdev', '-delete'], signal);
}

/**
 * As `removeTrees`, and also removes what another user wrote or a container made read-only. The runtime does that if it
 * can. Otherwise the trees are made writable.
 */
export async function forceRemoveTrees(
  paths: string[],
  runtime: Pick<Runtime, 'removeFolder'>,
  signal: AbortSignal,
): Promise<void> {
  try {
    await removeTrees(paths, signal);
  } catch (error) {
    if (signal.aborted || !hasCode(error, 'operation-failed')) throw error;
    await requireUnmounted(...paths);
    for (const path of paths) {
      // Both would follow a link.
      if (!(await lstat(path).catch(ignoreMissing))?.isDirectory()) continue;
      if (runtime.removeFolder) await runtime.removeFolder(path, signal);
      // It fails for another user's file, which can still be removed from a folder of ours.
      else await runProgram(['chmod', '-R', 'u+rwX', path], signal).catch(() => {});
    }
    await removeTrees(paths, signal);
  }
}
