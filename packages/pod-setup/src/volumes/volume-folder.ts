import { stat } from 'node:fs/promises';
import type { Pod, Volume } from '@podwright/contracts';
import { amountOf, parseQuantity } from '@podwright/pod-model';
import { podLimitOf } from '../container/resources';
import { makePrivateFolder, setOwnership } from '../machine/files';
import type { Workshop } from '../workshop';
import { KUBELET_FOLDERS, kindOf } from './kinds';

export const SET_GROUP_ID = 0o2000;

export function folderOf({ layout }: Workshop, pod: Pod, volume: Volume): string {
  return layout.volume(pod.metadata.uid, KUBELET_FOLDERS[kindOf(volume) as keyof typeof KUBELET_FOLDERS], volume.name);
}

/** Makes the folder of a volume that lives with its pod: in memory wherever the kubelet's would be. */
export async function makeVolumeFolder(
  workshop: Workshop,
  pod: Pod,
  volume: Volume,
  signal: AbortSignal,
): Promise<string> {
  const folder = folderOf(workshop, pod, volume);
  await makePrivateFolder(folder);
  if (volume.secret || volume.downwardAPI || volume.projected || volume.emptyDir?.medium === 'Memory') {
    await workshop.mounter?.tmpfs(folder, memoryFor(workshop, pod, volume), signal);
  }
  // One that is no longer private has been in use, and keeps whatever mode and group its pod has given it.
  const { mode, uid } = await stat(folder);
  if ((mode & 0o7777) === 0o700 && uid === process.getuid?.()) {
    const group = pod.spec.securityContext?.fsGroup;
    await setOwnership(folder, { mode: group === undefined ? 0o777 : 0o777 | SET_GROUP_ID, group });
  }
  return folder;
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
