import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Pod, Volume } from '@podwright/contracts';
import { amountOf, parseQuantity } from '@podwright/pod-model';
import { podLimitOf } from '../container/resources';
import { exists, makePrivateFolder, SET_GROUP_ID, setOwnership } from '../machine/files';
import { isOtherFileSystem } from '../machine/mounts';
import type { Workshop } from '../workshop';
import { KUBELET_FOLDERS, kindOf } from './kinds';

export function folderOf({ layout }: Workshop, pod: Pod, volume: Volume): string {
  return layout.volume(pod.metadata.uid, KUBELET_FOLDERS[kindOf(volume) as keyof typeof KUBELET_FOLDERS], volume.name);
}

/** Makes a folder that any user of the pod may use: in memory wherever the kubelet's would be. */
export async function makeVolumeFolder(
  workshop: Workshop,
  pod: Pod,
  volume: Volume,
  signal: AbortSignal,
): Promise<void> {
  const folder = folderOf(workshop, pod, volume);
  const group = pod.spec.securityContext?.fsGroup;
  await makePrivateFolder(folder);
  if (isInMemory(volume)) await workshop.mounter?.tmpfs(folder, memoryFor(workshop, pod, volume), signal);
  await setOwnership(folder, { mode: group === undefined ? 0o777 : 0o777 | SET_GROUP_ID, group });
}

/**
 * One that is in use keeps the mode that its pod has given it. A mark says that it is, and the kubelet, which would
 * otherwise open it up again, reads the same mark.
 */
export async function makeEmptyDir(workshop: Workshop, pod: Pod, volume: Volume, signal: AbortSignal): Promise<string> {
  const folder = folderOf(workshop, pod, volume);
  const mark = workshop.layout.readyMark(pod.metadata.uid, KUBELET_FOLDERS.emptyDir, volume.name);
  const isThere = isInMemory(volume) && workshop.mounter ? isOtherFileSystem : exists;
  if ((await exists(mark)) && (await isThere(folder))) return folder;
  await Promise.all([makeVolumeFolder(workshop, pod, volume, signal), makePrivateFolder(dirname(mark))]);
  await writeFile(mark, '');
  return folder;
}

function isInMemory({ secret, downwardAPI, projected, emptyDir }: Volume): boolean {
  return Boolean(secret ?? downwardAPI ?? projected) || emptyDir?.medium === 'Memory';
}

/** The least of the volume's limit, the pod's and the node's. */
function memoryFor({ allocatable }: Workshop, pod: Pod, volume: Volume): number {
  const limits = [
    parseQuantity(volume.emptyDir?.sizeLimit ?? 0),
    podLimitOf(pod, 'memory'),
    amountOf({ limits: allocatable }, 'limits', 'memory'),
  ];
  return Math.ceil(Math.min(...limits.filter((limit) => limit > 0)));
}
