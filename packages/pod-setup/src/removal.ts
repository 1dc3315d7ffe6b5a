import { lstat, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { fileName, isWithin } from './layout';
import { exists, ignoreMissing, namesIn } from './machine/files';
import { mountsUnder } from './machine/mounts';
import { KUBELET_FOLDERS, pluginFolder } from './volumes/kinds';
import type { Workshop } from './workshop';

const OWN_FOLDERS: readonly string[] = Object.values(KUBELET_FOLDERS);

export async function removeVolumes(workshop: Workshop, uid: string, signal: AbortSignal): Promise<void> {
  const folder = await locate(workshop.layout.pods, uid);
  if (!folder || !(await lstat(folder)).isDirectory()) return;
  const volumes = join(folder, 'volumes');
  const subPaths = join(folder, 'volume-subpaths');
  const kinds = await namesIn(volumes);
  if (kinds.length === 0 && (await namesIn(subPaths)).length === 0) return;

  for (const [kind, plugin] of Object.entries(workshop.volumeKinds)) {
    const names = await namesIn(join(volumes, pluginFolder(kind)));
    // A pinned subPath would keep the plugin's own mount busy.
    if (names.length > 0) await removeTrees(workshop, [subPaths], signal);
    for (const name of names) await plugin.tearDown?.(workshop.layout.volume(uid, pluginFolder(kind), name), signal);
  }
  // What a storage driver mounted for the kubelet, only that driver can take down.
  const foreign = kinds.filter((kind) => !OWN_FOLDERS.includes(kind) && !kind.startsWith(pluginFolder('')));
  for (const kind of foreign) refuseIfMounted(await mountsUnder(join(volumes, kind)));
  await removeTrees(workshop, [subPaths, volumes], signal);
}

/** The pod's folder and its logs. Only the UID is known of it, and the name of its log folder ends with that. */
export async function removeFolders(workshop: Workshop, uid: string, signal: AbortSignal): Promise<void> {
  const { pods, logs } = workshop.layout;
  const logFolders = (await namesIn(logs)).filter((name) => name.split('_').slice(2).join('_') === uid);
  const found = await Promise.all([locate(pods, uid), ...logFolders.map((name) => locate(logs, name))]);
  const trees = found.filter((path) => path !== undefined);
  if (trees.length > 0) await removeTrees(workshop, trees, signal);
}

/** The path as the mount table would have it, if there is anything there. If that is a link, it is not followed. */
async function locate(parent: string, name: string): Promise<string | undefined> {
  return (await exists(join(parent, fileName(name)))) ? join(await realpath(parent), name) : undefined;
}

function refuseIfMounted([point]: string[]): void {
  if (!point) return;
  const message = `${point} is still mounted, and what it holds may be someone's data. Unmount it, and it will be removed`;
  throw new PodwrightError('unsafe-path', message);
}

/** It deletes nothing until the mount table shows no mount within: a bind mount cannot be told by its device. */
async function removeTrees({ mounter, run, runtime }: Workshop, trees: string[], signal: AbortSignal): Promise<void> {
  const listMounts = async (): Promise<string[]> =>
    (await mountsUnder('/')).filter((point) => trees.some((tree) => isWithin(point, tree)));
  let mounts = await listMounts();
  // Taking one mount away may bare another at the same point.
  for (let rounds = mounts.length; mounter && rounds > 0 && mounts.length > 0; rounds--) {
    await mounter.detach(mounts, signal);
    mounts = await listMounts();
  }
  refuseIfMounted(mounts);

  // Unlike Node's, this `rm` copes with any depth and any number of files, at no cost to the agent's heap.
  const remove = (): Promise<void> => run(['rm', '-rf', '--', ...trees], signal);
  try {
    await remove();
  } catch (error) {
    signal.throwIfAborted();
    // What is left was written by another user, or is in a folder that a container made read-only.
    for (const tree of trees) {
      if (!(await lstat(tree).catch(ignoreMissing))?.isDirectory()) continue;
      if (runtime.removeFolder) await runtime.removeFolder(tree, signal);
      else await run(['chmod', '-R', 'u+rwX', tree], signal).catch(() => Promise.reject(error as Error));
    }
    await remove();
  }
}
