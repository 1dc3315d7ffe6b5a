import { lstat, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode } from '@podwright/contracts';
import {
  detachMounts,
  exists,
  forceRemoveTrees,
  ignoreMissing,
  namesIn,
  pluginVolumeFolder,
  requireUnmounted,
  uidOfLogFolder,
  VOLUME_FOLDERS,
} from '@podwright/machine';
import type { SetupDeps } from './deps';

const OWN_FOLDERS: readonly string[] = Object.values(VOLUME_FOLDERS);

export async function removeVolumes(deps: SetupDeps, uid: string, signal: AbortSignal): Promise<void> {
  const { layout } = deps;
  if (!(await isFolder(layout.pod(uid)))) return;
  const [volumes, subPaths] = [layout.volumes(uid), layout.subPaths(uid)];
  const kindFolders = await namesIn(volumes);
  if (kindFolders.length === 0 && (await namesIn(subPaths)).length === 0) return;

  for (const [kind, plugin] of Object.entries(deps.volumeKinds)) {
    const names = await namesIn(join(volumes, pluginVolumeFolder(kind)));
    // A pinned subPath would keep the plugin's own mount busy.
    if (names.length > 0) await detachAndRemove(deps, [subPaths], signal);
    for (const name of names) {
      const directory = layout.volume(uid, pluginVolumeFolder(kind), name);
      await plugin.tearDown?.(directory, signal);
      await removeMountPoint(deps, directory, signal);
    }
  }
  // What a storage driver mounted, only that driver can take down.
  const foreign = kindFolders.filter((name) => !OWN_FOLDERS.includes(name) && !name.startsWith(pluginVolumeFolder('')));
  if (foreign.length > 0) await requireUnmounted(...foreign.map((name) => join(volumes, name)));
  await detachAndRemove(deps, [subPaths, volumes], signal);
}

/**
 * A mount that a cancelled call is still making may land at any moment. The folder under a mount is empty, so `rmdir`
 * removes it without a walk, and the late mount then fails. Only one that a plugin keeps plain files in is left.
 */
async function removeMountPoint({ canMount }: SetupDeps, directory: string, signal: AbortSignal): Promise<void> {
  if (canMount) await detachMounts([directory], signal);
  await requireUnmounted(directory);
  await rmdir(directory).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT', 'ENOTEMPTY', 'ENOTDIR')) throw error;
  });
}

/** The pod's folder and its logs. Only the UID is known of it, and the name of its log folder ends with that. */
export async function removePodFolders(deps: SetupDeps, uid: string, signal: AbortSignal): Promise<void> {
  const { layout } = deps;
  const logFolders = (await namesIn(layout.logs)).filter((name) => uidOfLogFolder(name) === uid);
  const trees = logFolders.map((name) => join(layout.logs, name));
  if (await exists(layout.pod(uid))) trees.push(layout.pod(uid));
  if (trees.length > 0) await detachAndRemove(deps, trees, signal);
}

async function detachAndRemove({ canMount, runtime }: SetupDeps, trees: string[], signal: AbortSignal): Promise<void> {
  if (canMount) await detachMounts(trees, signal);
  await forceRemoveTrees(trees, runtime, signal);
}

/** A link to one is not. */
async function isFolder(path: string): Promise<boolean> {
  return (await lstat(path).catch(ignoreMissing))?.isDirectory() ?? false;
}
