// The volumes that need no driver: hostPath, local and nfs.
import { dirname } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import type { VolumeSpec } from './claims';
import { stepFailed, type MountedVolume, type SetUpContext, type StorageDeps } from './deps';
import type { HostVolume } from './layout';
import { releaseKubeletBind, removeIfEmpty, removeMountPoint, removeRecord } from './mount-points';
import type { VolumeUse } from './volume-users';

/** Prints `blank` only for a device that can be read, and on which blkid finds no signature of any kind. */
const IS_BLANK = 'head -c 4096 "$0" >/dev/null || exit; blkid -p "$0" >/dev/null; [ $? != 2 ] || echo blank';

export async function setUpHostVolume(
  deps: StorageDeps,
  spec: VolumeSpec,
  context: SetUpContext,
): Promise<MountedVolume> {
  const { hostPath, local, nfs, volumeMode, mountOptions = [] } = spec.source;
  const { machine } = deps;
  const { signal } = context;
  const failed = stepFailed('SetUp', spec.name);
  const access = spec.readOnly || nfs?.readOnly ? ['ro'] : [];

  if (hostPath && volumeMode !== 'Block')
    return { hostPath: await machine.checkHostPath(hostPath, signal).catch(failed) };
  if (nfs) {
    const server = nfs.server.includes(':') && !nfs.server.startsWith('[') ? `[${nfs.server}]` : nfs.server;
    return mountForPod(deps, { kind: 'nfs', name: spec.name }, context, (target) =>
      machine.mount(
        { type: 'nfs', source: `${server}:${nfs.path}`, target, options: [...mountOptions, ...access] },
        signal,
      ),
    ).catch(failed);
  }
  if (!local) {
    const { capacity, claimRef, nodeAffinity, ...rest } = spec.source;
    const kind = Object.entries(rest).find(([, value]) => typeof value === 'object' && !Array.isArray(value))?.[0];
    throw new PodwrightError(
      'unsupported',
      `The PersistentVolume ${spec.name} is of the kind ${kind}. Use csi, local, nfs, or hostPath as a file system`,
    );
  }

  const kind = await machine.kindOfPath(local.path, signal).catch(failed);
  if (kind !== 'block-device' && (kind !== 'directory' || volumeMode === 'Block')) {
    failed(`path "${local.path}" ${kind ? `is a ${kind}` : 'does not exist'}`);
  }
  if (volumeMode === 'Block') return { hostPath: local.path };
  const volume: HostVolume = { kind: 'local', name: spec.name };
  return mountForPod(deps, volume, context, async (target) => {
    const source = kind === 'directory' ? local.path : await mountDevice(deps, spec, local, signal);
    const options = ['bind', ...(kind === 'directory' ? mountOptions : []), ...access];
    await machine.mount({ source, target, options }, signal);
  }).catch(failed);
}

async function mountForPod(
  { machine, layout, users }: StorageDeps,
  volume: HostVolume,
  { pod, signal, progress }: SetUpContext,
  mount: (target: string) => Promise<void>,
): Promise<MountedVolume> {
  const use = users.add(pod.metadata.uid, volume, 'no');
  const target = layout.target(volume, use.uid);
  progress(`Mounting the ${volume.kind} volume "${volume.name}"`);
  const outcome = await users.inTurn(use, signal, async () => {
    const wasInPlace = Boolean(await machine.mountTypeAt(target));
    if (!wasInPlace) {
      await machine.makeFolder(target);
      await mount(target);
    }
    use.published = 'yes';
    // Another pod's files must not change their group under it.
    const isAlone = [...use.shared.users].every((other) => other === use || other.published === 'no');
    return { wasInPlace, takesFsGroup: volume.kind === 'local' && isAlone };
  });
  return {
    ...outcome,
    hostPath: target,
    isLost: async () => !(await machine.mountTypeAt(target)),
    measure: (inner) => machine.measureFileSystem(target, inner),
  };
}

/** Mounts a local device once for the node, after making a file system on one that is blank. */
async function mountDevice(
  { machine, layout }: StorageDeps,
  { name, readOnly, source: { mountOptions } }: VolumeSpec,
  { path, fsType }: { path: string; fsType?: string },
  signal: AbortSignal,
): Promise<string> {
  const staging = layout.staging({ kind: 'local', name });
  if (await machine.mountTypeAt(staging)) return staging;
  if ((await machine.runProgram(['sh', '-c', IS_BLANK, path], signal)) === 'blank') {
    if (readOnly) throw new Error(`${path} has no file system, and none is made for a read-only claim`);
    const type = fsType || 'ext4';
    if (!/^\w+$/.test(type)) throw new Error(`${JSON.stringify(type)} is not a type of file system`);
    // No abort ends this: half a file system would no longer count as blank.
    await machine.runProgram(
      [`mkfs.${type}`, ...(type.startsWith('ext') ? ['-m0'] : []), path],
      new AbortController().signal,
    );
  }
  await machine.makeFolder(staging);
  await machine.mount({ source: path, target: staging, type: fsType, options: mountOptions }, signal);
  return staging;
}

export async function tearDownHostVolume(
  { machine, layout }: StorageDeps,
  use: VolumeUse,
  signal: AbortSignal,
): Promise<void> {
  const { volume, uid, shared } = use;
  if (volume.kind === 'local-block') {
    const bind = layout.blockBind(volume, uid);
    await releaseKubeletBind(machine, bind, signal);
    await removeIfEmpty(machine, dirname(bind));
    return machine.removeEntry(layout.podRecord(volume, uid));
  }
  const target = layout.target(volume, uid);
  // A folder of the host may have mounts of its own, which its bind mount then has too.
  await (volume.kind === 'local' ? machine.detachMounts([target], signal) : machine.unmount(target, signal));
  if (volume.kind === 'local' && shared.users.size === 1) {
    await machine.unmount(layout.staging(volume), signal);
    await removeMountPoint(machine, layout.staging(volume));
  }
  // The pod's folder goes last, since it is what tells the next agent of the volume.
  await removeMountPoint(machine, target);
  if (volume.kind === 'unrecorded') await removeRecord(machine, layout.podRecord(volume, uid));
}
