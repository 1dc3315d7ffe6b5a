import { watch, type FSWatcher } from 'node:fs';
import { dirname } from 'node:path';
import { hasCode, onAbort, withDeadline } from '@podwright/contracts';
import type { Context } from '../context';

/** The backstop for a write or an exit that nothing told of. */
const CHECK_PERIOD_MS = 1000;
const STATUS_TIMEOUT_MS = 10_000;

/** Tells a follower when to read on. */
export interface Activity {
  /** Resolves once there may be more to read, to whether the container has ended. */
  next(): Promise<boolean>;
  close(): void;
}

export function watchActivity(
  { inventory, clock }: Context,
  { id, path, signal }: { id: string; path: string; signal: AbortSignal },
): Activity {
  let stirred = false;
  let wake = (): void => {};
  const stir = (): void => {
    stirred = true;
    wake();
  };
  const cancels = [inventory.onExit(id, stir), onAbort(signal, stir)];
  let watcher: FSWatcher | undefined;
  try {
    // The folder, so as to see the next file too.
    watcher = watch(dirname(path), stir).on('error', stir);
  } catch {
    // The machine may be out of inotify watches, and then the backstop has to do.
  }
  const hasExited = (): boolean => inventory.recall(id)?.state === 'CONTAINER_EXITED';
  const askRuntime = (): Promise<boolean> =>
    withDeadline({ clock, ms: STATUS_TIMEOUT_MS, signal, what: 'The runtime' }, (inner) => inventory.inspect(id, inner))
      // A daemon that is down ends no log: its containers run on.
      .then(hasExited, (error) => hasCode(error, 'not-found'));

  return {
    async next() {
      if (!stirred && !hasExited()) {
        await new Promise<void>((resolve) => {
          const cancel = clock.after(CHECK_PERIOD_MS, resolve);
          wake = () => {
            cancel();
            resolve();
          };
        });
      }
      const wasStirred = stirred;
      stirred = false;
      signal.throwIfAborted();
      return hasExited() || ((!wasStirred || !inventory.recall(id)) && askRuntime());
    },
    close() {
      watcher?.close();
      for (const cancel of cancels) cancel();
    },
  };
}
