import { watch, type FSWatcher } from 'node:fs';
import { dirname } from 'node:path';
import { hasCode, onAbort, sleep, withDeadline, type LogEntry, type LogOptions } from '@podwright/contracts';
import type { Context } from '../context';
import { openLogFile } from './log-file';

/** How long a file is left to receive the lines that were on their way when it was replaced. */
const HANDOVER_MS = 50;
/** The backstop for a write or an exit that nothing told of. */
const CHECK_PERIOD_MS = 1000;
const STATUS_TIMEOUT_MS = 10_000;

interface Activity {
  /** Resolves once there may be more to read, to whether the container has ended. */
  next(): Promise<boolean>;
  close(): void;
}

function watchActivity({ inventory, clock }: Context, id: string, path: string, signal: AbortSignal): Activity {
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

async function* readFiles(context: Context, id: string, options: LogOptions): AsyncIterable<LogEntry> {
  const { follow, tail, signal } = options;
  const { logPath } = context.inventory.recall(id) ?? (await context.inventory.inspect(id, signal));
  if (!logPath) return;
  let file = await openLogFile(logPath, tail);
  const activity = follow ? watchActivity(context, id, logPath, signal) : undefined;
  try {
    for (let ended = false; ; ended = await activity.next()) {
      if (file) yield* file.drain();
      if (!activity) return;
      if (!file || (await file.isReplaced())) {
        const previous = file;
        // Opened before the wait, in case it is rotated in its turn.
        file = await openLogFile(logPath);
        try {
          if (previous) await sleep(context.clock, HANDOVER_MS, signal);
          if (previous) yield* previous.drain();
        } finally {
          await previous?.close();
        }
        if (file) yield* file.drain();
      }
      if (ended) return;
    }
  } finally {
    activity?.close();
    await file?.close();
  }
}

/** Reads the instance's current log file, and when following, those that take its place. */
export async function* readLogs(context: Context, id: string, options: LogOptions): AsyncIterable<LogEntry> {
  const { since, signal } = options;
  for await (const entry of readFiles(context, id, options)) {
    signal.throwIfAborted();
    if (since === undefined || Date.parse(entry.timestamp) >= since) yield entry;
  }
}
