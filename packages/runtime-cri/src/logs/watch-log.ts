import { watch, type FSWatcher } from 'node:fs';
import { dirname } from 'node:path';
import { hasCode, onAbort, withDeadline } from '@podwright/contracts';
import type { Deps } from '../deps';

/** Polls for a write or an exit that raised no event. */
const CHECK_PERIOD_MS = 1000;
const STATUS_TIMEOUT_MS = 10_000;

/** Tells a follower when to read on. */
export interface LogWatcher {
  /** Resolves once there may be more to read, to whether the container has ended. */
  next(): Promise<boolean>;
  close(): void;
}

export function watchLog(
  { inventory, clock }: Deps,
  { id, path, signal }: { id: string; path: string; signal: AbortSignal },
): LogWatcher {
  let notified = false;
  let wake = (): void => {};
  const notify = (): void => {
    notified = true;
    wake();
  };
  const cancels = [inventory.onExit(id, notify), onAbort(signal, notify)];
  let watcher: FSWatcher | undefined;
  try {
    // The folder, so as to see the next file too.
    watcher = watch(dirname(path), notify).on('error', notify);
  } catch {
    // The machine may be out of inotify watches, which leaves polling.
  }
  const hasExited = (): boolean => inventory.cached(id)?.state === 'CONTAINER_EXITED';
  const askRuntime = (): Promise<boolean> =>
    withDeadline({ clock, ms: STATUS_TIMEOUT_MS, signal, what: 'The runtime' }, (inner) => inventory.inspect(id, inner))
      // A daemon that is down ends no log: its containers run on.
      .then(hasExited, (error) => hasCode(error, 'not-found'));

  return {
    async next() {
      if (!notified && !hasExited()) {
        await new Promise<void>((resolve) => {
          const cancel = clock.after(CHECK_PERIOD_MS, resolve);
          wake = () => {
            cancel();
            resolve();
          };
        });
      }
      const wasNotified = notified;
      notified = false;
      signal.throwIfAborted();
      return hasExited() || ((!wasNotified || !inventory.cached(id)) && askRuntime());
    },
    close() {
      watcher?.close();
      for (const cancel of cancels) cancel();
    },
  };
}
