import { sleep, type LogEntry, type LogOptions } from '@podwright/contracts';
import type { Deps } from '../deps';
import { watchLog } from './watch-log';
import { openLogFile } from './log-file';

/** How long a file is left to receive the lines that were on their way when it was replaced. */
const ROTATION_DELAY_MS = 50;

async function* readFiles(deps: Deps, id: string, options: LogOptions): AsyncIterable<LogEntry> {
  const { follow, tail, signal } = options;
  const { logPath } = deps.inventory.cached(id) ?? (await deps.inventory.inspect(id, signal));
  if (!logPath) return;
  let file = await openLogFile(logPath, tail);
  const watcher = follow ? watchLog(deps, { id, path: logPath, signal }) : undefined;
  try {
    for (let ended = false; ; ended = await watcher.next()) {
      if (file) yield* file.drain();
      if (!watcher) return;
      if (!file || (await file.isReplaced())) {
        const previous = file;
        // Opened before the wait, in case it is rotated in its turn.
        file = await openLogFile(logPath);
        try {
          if (previous) await sleep(deps.clock, ROTATION_DELAY_MS, signal);
          if (previous) yield* previous.drain();
        } finally {
          await previous?.close();
        }
        if (file) yield* file.drain();
      }
      if (ended) return;
    }
  } finally {
    watcher?.close();
    await file?.close();
  }
}

/** Reads the instance's current log file, and when following, those that take its place. */
export async function* readLogs(deps: Deps, id: string, options: LogOptions): AsyncIterable<LogEntry> {
  const { since, signal } = options;
  for await (const entry of readFiles(deps, id, options)) {
    signal.throwIfAborted();
    if (since === undefined || Date.parse(entry.timestamp) >= since) yield entry;
  }
}
