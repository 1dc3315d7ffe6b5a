import { statusOf } from '@podwright/grpc-wire';
import type { CsiVolume } from '../layout';
import { removeIfEmpty, removeMountPoint, removeRecord } from '../mount-points';
import { NO_POD, type VolumeUse } from '../volume-users';
import type { CsiDeps } from './set-up';

/** Every pod's bind of a device is the same file to losetup, so the path tells which loop device is this pod's. */
const DETACH_LOOP = `losetup --list --noheadings --output NAME,BACK-FILE | while read -r device file; do
  [ "$file" != "$0" ] || losetup --detach "$device"
done`;

/** Unpublishes the volume, and unstages it after its last pod. A record goes only once its mount has. */
export async function tearDownCsiVolume(deps: CsiDeps, use: VolumeUse<CsiVolume>, signal: AbortSignal): Promise<void> {
  const { machine, layout } = deps;
  const { volume, uid, shared } = use;
  if (uid !== NO_POD) await unpublish(deps, use, signal);
  // A block volume's link means nothing without the node's record, so it goes first.
  if (uid !== NO_POD && volume.mode === 'block') await machine.removeEntry(layout.podRecord(volume, uid));
  if (shared.users.size === 1 && volume.mode !== 'inline') await unstage(deps, use);
  if (uid !== NO_POD && volume.mode !== 'block') await removeRecord(machine, layout.podRecord(volume, uid));
}

/** A volume that the driver no longer knows is not mounted by it. The mount table is checked all the same. */
function ignoreUnknownVolume(error: unknown): void {
  if (statusOf(error) !== 'NOT_FOUND') throw error;
}

async function unpublish(deps: CsiDeps, use: VolumeUse<CsiVolume>, signal: AbortSignal): Promise<void> {
  const { machine, layout, drivers } = deps;
  const { volume, uid } = use;
  const targetPath = layout.target(volume, uid);
  if (volume.mode === 'block') await releaseKubeletBind(deps, layout.blockBind(volume, uid), signal);
  if (use.published !== 'no' || (await machine.mountTypeAt(targetPath))) {
    use.published = 'maybe';
    await drivers
      .get(volume.driver)
      .call('NodeUnpublishVolume', { volumeId: volume.handle, targetPath })
      .catch(ignoreUnknownVolume);
  }
  await removeMountPoint(machine, targetPath);
  use.published = 'no';
}

async function unstage({ machine, layout, drivers }: CsiDeps, { volume, shared }: VolumeUse<CsiVolume>): Promise<void> {
  const stagingTargetPath = layout.staging(volume);
  if (shared.staged !== 'no' || (await machine.mountTypeAt(stagingTargetPath))) {
    shared.staged = 'maybe';
    const driver = drivers.get(volume.driver);
    if (driver.can('STAGE_UNSTAGE_VOLUME')) {
      await driver.call('NodeUnstageVolume', { volumeId: volume.handle, stagingTargetPath }).catch(ignoreUnknownVolume);
    }
  }
  await removeMountPoint(machine, stagingTargetPath);
  shared.staged = 'no';
  await removeRecord(machine, layout.nodeRecord(volume));
  if (volume.mode === 'block') for (const folder of layout.blockFolders(volume)) await removeIfEmpty(machine, folder);
}

/** The kubelet holds each block device open with a loop device on a bind mount. Podwright makes neither. */
async function releaseKubeletBind({ machine }: CsiDeps, bind: string, signal: AbortSignal): Promise<void> {
  if (await machine.mountTypeAt(bind)) {
    await machine.runProgram(['sh', '-c', DETACH_LOOP, bind], signal);
    await machine.detachMounts([bind], signal);
  }
  await removeMountPoint(machine, bind);
}
