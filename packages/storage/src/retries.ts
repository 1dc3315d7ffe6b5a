import {
  messageOf,
  onAbort,
  retryDelay,
  type Cancel,
  type Changes,
  type PrepareContext,
  type Volume,
} from '@podwright/contracts';
import { resolveVolume, type VolumeSpec } from './claims';
import { NotYet, SLOW_TEARDOWN_MS, type SetUpContext } from './deps';

/** A pod that waits for less than this, as most do, gets no message and no event about it. */
const QUIET_MS = 1000;
/** A node may not watch claims, so one that is not bound yet is asked for again. */
const LONGEST_CLAIM_RETRY_MS = 2000;
const LONGEST_MOUNT_RETRY_MS = 60_000;

/**
 * Sets the volumes up, and tries each again until that succeeds or the signal aborts. Each is tried on its own, so one
 * that fails or hangs does not hide why another waits.
 */
export async function setUpAll(
  volumes: Volume[],
  { pod, host, signal, reportWaiting, changes }: PrepareContext & { changes: Changes },
  setUp: (volume: Volume, spec: VolumeSpec, context: SetUpContext) => Promise<void>,
): Promise<void> {
  const waits = new Map<Volume, string>();
  let isQuiet = true;
  const report = (): void => {
    if (!isQuiet && waits.size > 0) reportWaiting([...waits.values()].join('; '));
  };

  async function keepTrying(volume: Volume): Promise<void> {
    const failures = { claim: 0, mount: 0 };
    let lastError: string | undefined;
    const progress = (message: string): void => {
      // The last error says more than the step that is being tried again.
      waits.set(volume, lastError ?? message);
      report();
    };
    progress(`Waiting for the API server to say what the volume "${volume.name}" is`);
    for (;;) {
      const changed = changes.mark();
      let spec: VolumeSpec | undefined;
      try {
        spec = await resolveVolume(host, pod, volume, signal);
        await setUp(volume, spec, { pod, signal, progress });
        waits.delete(volume);
        return report();
      } catch (error) {
        signal.throwIfAborted();
        lastError = error instanceof NotYet ? undefined : messageOf(error);
        progress(messageOf(error));
      }
      const reason = spec?.source.volumeMode === 'Block' ? 'FailedMapVolume' : 'FailedMount';
      if (lastError && !isQuiet) host.recordEvent(pod, { type: 'Warning', reason, message: lastError });
      if (!spec) await changed(signal, retryDelay(++failures.claim, LONGEST_CLAIM_RETRY_MS));
      else
        await changed(
          signal,
          lastError ? retryDelay(++failures.mount, LONGEST_MOUNT_RETRY_MS) : LONGEST_MOUNT_RETRY_MS,
        );
    }
  }

  const cancel = host.clock.after(QUIET_MS, () => {
    isQuiet = false;
    report();
  });
  // A call to a driver goes on after the pod's deletion, and the pod stays until it has ended.
  let cancelWarning: Cancel | undefined;
  const unlisten = onAbort(signal, () => {
    cancelWarning = host.clock.after(SLOW_TEARDOWN_MS, () => {
      const message = `Teardown must follow a call that is under way: ${[...waits.values()].join('; ')}`;
      host.recordEvent(pod, { type: 'Warning', reason: 'FailedUnmount', message });
    });
  });
  await Promise.allSettled(volumes.map((volume) => keepTrying(volume).finally(() => waits.delete(volume))));
  for (const end of [cancel, unlisten, cancelWarning]) end?.();
  signal.throwIfAborted();
}
