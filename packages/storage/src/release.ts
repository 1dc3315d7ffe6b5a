import { messageOf, PodwrightError, retryDelay } from '@podwright/contracts';
import type { CsiDeps } from './csi/set-up';
import { tearDownCsiVolume } from './csi/tear-down';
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
    tearDown(deps, use, signal).catch((cause: unknown) => {
      const message = `UnmountVolume.TearDown failed for volume "${use.volume.name}" : ${messageOf(cause)}`;
      throw new PodwrightError('operation-failed', message, { cause });
    }),
  );
  await Promise.allSettled(teardowns);
  await Promise.all(teardowns);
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
  const { host, changes } = deps;
  const { log } = host;
  for (let failures = 1; ; failures++) {
    const changed = changes.mark();
    try {
      await tearDown(deps, use, host.signal);
      return log.info('Unstaged a volume that no pod uses', { volume: use.shared.key });
    } catch (error) {
      if (failures === 1 && !host.signal.aborted)
        log.warn('A volume that no pod uses is still staged', { volume: use.shared.key, error: messageOf(error) });
    }
    await changed(host.signal, retryDelay(failures, LONGEST_RETRY_MS));
  }
}
