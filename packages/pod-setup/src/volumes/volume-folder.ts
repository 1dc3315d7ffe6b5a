import { stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PodwrightError, type Pod, type PodManifest, type Volume } from '@podwright/contracts';
import { exists, ignoreMissing, makePrivateFolder, mount, VOLUME_FOLDERS, volumeKindOf } from '@podwright/machine';
import { amountOf, containersOf, parseQuantity } from '@podwright/pod-model';
import { hugePageSizeOf, podLimitOf } from '../container/resources';
import type { SetupDeps } from '../deps';
import { SET_GROUP_ID, setOwnership } from '../ownership';

/** `noswap` came with Linux 6.4, and is refused in a user namespace. */
let kernelTakesNoSwap = true;

/** Where the setup keeps a volume whose files are its own. Nothing for other kinds. */
export function ownFolderOf({ layout }: SetupDeps, pod: Pod, volume: Volume): string | undefined {
  const kind = volumeKindOf(volume);
  if (!Object.hasOwn(VOLUME_FOLDERS, kind)) return undefined;
  return layout.volume(pod.metadata.uid, VOLUME_FOLDERS[kind as keyof typeof VOLUME_FOLDERS], volume.name);
}

/** Makes a folder that any user of the pod may use: in memory wherever the kubelet's would be. */
export async function makeVolumeFolder(deps: SetupDeps, pod: Pod, volume: Volume, signal: AbortSignal): Promise<void> {
  const target = ownFolderOf(deps, pod, volume)!;
  const group = pod.spec.securityContext?.fsGroup;
  await makePrivateFolder(target);
  // A second mount would hide the files from running containers.
  if (deps.canMount && isInMemory(volume) && !(await isOtherFileSystem(target))) {
    const medium = volume.emptyDir?.medium ?? '';
    if (isHugePages(medium)) {
      await mount(
        { source: 'nodev', target, type: 'hugetlbfs', options: [`pagesize=${pageSizeFor(pod, medium)}`] },
        signal,
      );
    } else await mountTmpfs(target, memoryFor(deps, pod, volume), signal);
  }
  await setOwnership(target, { mode: group === undefined ? 0o777 : 0o777 | SET_GROUP_ID, group });
}

/**
 * One that is in use keeps the mode that its pod has given it. A mark says that it is, and the kubelet, which would
 * otherwise open it up again, reads the same mark.
 */
export async function makeEmptyDir(deps: SetupDeps, pod: Pod, volume: Volume, signal: AbortSignal): Promise<string> {
  const folder = ownFolderOf(deps, pod, volume)!;
  const mark = deps.layout.readyMark(pod.metadata.uid, VOLUME_FOLDERS.emptyDir, volume.name);
  const isThere = isInMemory(volume) && deps.canMount ? isOtherFileSystem : exists;
  if ((await exists(mark)) && (await isThere(folder))) return folder;
  await makePrivateFolder(dirname(mark));
  await makeVolumeFolder(deps, pod, volume, signal);
  await writeFile(mark, '');
  return folder;
}

export const isHugePages = (medium: string): boolean => /^HugePages(-|$)/.test(medium);

/** In bytes. The pod must ask for pages of that size, and for a plain `HugePages` of no other. */
export function pageSizeFor(pod: PodManifest, medium: string): number {
  const names = [pod.spec, ...containersOf(pod).map(({ container }) => container)].flatMap(({ resources }) =>
    Object.keys({ ...resources?.requests, ...resources?.limits }),
  );
  const sizes = new Set(names.flatMap((name) => hugePageSizeOf(name) ?? []));
  const wanted = medium === 'HugePages' ? [...sizes] : [parseQuantity(medium.slice('HugePages-'.length))];
  if (wanted.length === 1 && sizes.has(wanted[0]!)) return wanted[0]!;
  throw new PodwrightError(
    'invalid-manifest',
    `The medium ${medium} must match one hugepages-SIZE resource of the pod`,
  );
}

/** Kept out of swap where the kernel can, so that no Secret reaches a disk. */
async function mountTmpfs(target: string, sizeBytes: number, signal: AbortSignal): Promise<void> {
  const mountWith = (...more: string[]): Promise<void> =>
    mount({ source: 'tmpfs', target, type: 'tmpfs', options: [`size=${sizeBytes}`, ...more] }, signal);
  if (!kernelTakesNoSwap) return mountWith();
  await mountWith('noswap').catch(async () => {
    await mountWith();
    kernelTakesNoSwap = false;
  });
}

/** Finds a tmpfs without reading the mount table, which grows with the node's pods. */
async function isOtherFileSystem(folder: string): Promise<boolean> {
  const [own, parent] = await Promise.all([folder, dirname(folder)].map((path) => stat(path).catch(ignoreMissing)));
  return own !== undefined && own.dev !== parent?.dev;
}

function isInMemory({ secret, downwardAPI, projected, emptyDir }: Volume): boolean {
  return (
    Boolean(secret ?? downwardAPI ?? projected) || emptyDir?.medium === 'Memory' || isHugePages(emptyDir?.medium ?? '')
  );
}

/** The least of the volume's limit, the pod's and the node's. */
function memoryFor({ allocatable }: SetupDeps, pod: Pod, volume: Volume): number {
  const limits = [
    parseQuantity(volume.emptyDir?.sizeLimit ?? 0),
    podLimitOf(pod, 'memory'),
    amountOf({ limits: allocatable }, 'limits', 'memory'),
  ];
  return Math.ceil(Math.min(...limits.filter((limit) => limit > 0)));
}
