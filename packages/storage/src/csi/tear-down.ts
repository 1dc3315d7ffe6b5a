import { statusOf } from '@podwright/grpc-wire';
import type { CsiVolume } from '../layout';
import { isDisconnected, releaseKubeletBind, removeIfEmpty, removeMountPoint, removeRecord } from '../mount-points';
import { NO_POD, type MountState, type VolumeUse } from '../volume-users';
import type { CsiDeps } from './drivers';

/** Unpublishes the volume, and unstages it after its last pod. A record goes only once its mount has. */
export async function tearDownCsiVolume(deps: CsiDeps, use: VolumeUse<CsiVolume>, signal: AbortSignal): Promise<void> {
  const { machine, layout } = deps;
  const { volume, uid, shared } = use;
  if (uid !== NO_POD) await unpublish(deps, use, signal);
  // A block volume's link means nothing without the node's record, so it goes first.
  if (uid !== NO_POD && volume.mode === 'block') await machine.removeEntry(layout.podRecord(volume, uid));
  if (shared.users.size === 1 && volume.mode !== 'inline') await unstage(deps, use, signal);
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
  if (volume.mode === 'block') await releaseKubeletBind(machine, layout.blockBind(volume, uid), signal);
  await takeDown(deps, { path: targetPath, state: use.published, signal }, async () => {
    use.published = 'maybe';
    await drivers.get(volume.driver).call('NodeUnpublishVolume', { volumeId: volume.handle, targetPath });
  });
  use.published = 'no';
}

async function unstage(deps: CsiDeps, { volume, shared }: VolumeUse<CsiVolume>, signal: AbortSignal): Promise<void> {
  const { machine, layout, drivers } = deps;
  const stagingTargetPath = layout.staging(volume);
  await takeDown(deps, { path: stagingTargetPath, state: shared.staged, signal }, async () => {
    shared.staged = 'maybe';
    const driver = drivers.get(volume.driver);
    if (!driver.can('STAGE_UNSTAGE_VOLUME')) return;
    await driver.call('NodeUnstageVolume', { volumeId: volume.handle, stagingTargetPath });
  });
  shared.staged = 'no';
  await removeRecord(machine, layout.nodeRecord(volume));
  if (volume.mode === 'block') for (const folder of layout.blockFolders(volume)) await removeIfEmpty(machine, folder);
}

/** Has the driver undo what it made at the path, and removes the path. */
async function takeDown(
  { machine }: CsiDeps,
  { path, state, signal }: { path: string; state: MountState; signal: AbortSignal },
  undo: () => Promise<void>,
): Promise<void> {
  const remove = (): Promise<void> => removeMountPoint(machine, path);
  const undoAndRemove = (): Promise<void> => undo().catch(ignoreUnknownVolume).then(remove);
  try {
    // A call that failed for good needs no undoing, unless it has left a mount or files behind.
    await (state === 'no' ? remove().catch(undoAndRemove) : undoAndRemove());
  } catch (error) {
    // Many drivers fail on a FUSE mount whose daemon has died, or take it for no mount. It holds no data.
    if (!(await isDisconnected(machine, path, signal))) throw error;
    await machine.detachMounts([path], signal);
    await undoAndRemove();
  }
}
