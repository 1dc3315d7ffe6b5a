import { messageOf, PodwrightError, retryDelay, type Cancel } from '@podwright/contracts';
import type { CsiDeps } from './csi/drivers';
import { tearDownCsiVolume } from './csi/tear-down';
import { SLOW_TEARDOWN_MS } from './deps';
import { tearDownHostVolume } from './host-volumes';
import type { CsiVolume } from './layout';
import type { VolumeUse } from './volume-users';

/** After a restart, drivers take a moment to register again. */
const DRIVER_WAIT_MS = 5000;
const LONGEST_RETRY_MS = 60_000;

/** Tears down each of the pod's volumes, whether or not another fails. */
export async function releaseVolumes(deps: CsiDeps, uid: string, signal: AbortSignal): Promise<void> {
  const uses = deps.users.of(uid);
  if (uses.length === 0) return;
  // The bind mount of a subPath would keep the volume busy.
  await deps.machine.detachMounts([deps.layout.subPaths(uid)], signal);
  const teardowns = uses.map((use) =>
    tearDown(deps, use, signal)
      .catch((cause: unknown) => {
        const message = `UnmountVolume.TearDown failed for volume "${use.volume.name}" : ${messageOf(cause)}`;
        throw new PodwrightError('operation-failed', message, { cause });
      })
      .finally(warnIfSlow(deps, use)),
  );
  await Promise.allSettled(teardowns);
  await Promise.all(teardowns);
}

function warnIfSlow({ host }: CsiDeps, { uid, volume }: VolumeUse): Cancel {
  return host.clock.after(SLOW_TEARDOWN_MS, () => {
    const pod = host.pods.get(uid)?.pod;
    const who = volume.kind === 'csi' ? `the CSI driver ${volume.driver}` : 'the host';
    const message = `Waiting for ${who} to unmount the volume "${volume.name}"`;
    if (pod) host.recordEvent(pod, { type: 'Warning', reason: 'FailedUnmount', message });
  });
}

async function tearDown(deps: CsiDeps, use: VolumeUse, signal: AbortSignal): Promise<void> {
  const {
    host: { clock },
    users,
    drivers,
    changes,
  } = deps;
  const { volume } = use;
  if (volume.kind === 'csi' && (use.published !== 'no' || use.shared.staged !== 'no')) {
    const until = clock.monotonic() + DRIVER_WAIT_MS;
    while (!drivers.find(volume.driver) && clock.monotonic() < until)
      await changes.mark()(signal, until - clock.monotonic());
  }
  await users.inTurn(use, signal, async () => {
    if (!use.shared.users.has(use)) return;
    await (volume.kind === 'csi'
      ? tearDownCsiVolume(deps, use as VolumeUse<CsiVolume>, signal)
      : tearDownHostVolume(deps, use, signal));
    users.remove(use);
  });
  changes.notify();
}

/** For a volume that an earlier agent left staged. It tries until that succeeds or the agent stops. */
export async function unstageUnused(deps: CsiDeps, use: VolumeUse): Promise<void> {
  const { host, changes, users } = deps;
  const { log } = host;
  const hasLostRecord = (uid: string): boolean => users.of(uid).some(({ volume }) => volume.kind === 'unrecorded');
  for (let failures = 1; ; failures++) {
    const changed = changes.mark();
    try {
      const doubtful = users.uids().find(hasLostRecord);
      if (doubtful) throw new Error(`the pod ${doubtful} has a volume with no record, which may be this one`);
      const isUnused = use.shared.users.size === 1;
      await tearDown(deps, use, host.signal);
      if (isUnused) log.info('Unstaged a volume that no pod uses', { volume: use.shared.key });
      return;
    } catch (error) {
      if (failures === 1 && !host.signal.aborted)
        log.warn('A volume that no pod uses is still staged', { volume: use.shared.key, error: messageOf(error) });
    }
    await changed(host.signal, retryDelay(failures, LONGEST_RETRY_MS));
  }
}
