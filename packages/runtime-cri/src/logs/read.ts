import { sleep, type LogEntry, type LogOptions } from '@podwright/contracts';
import type { Context } from '../context';
import { watchActivity } from './activity';
import { openLogFile } from './log-file';

/** How long a file is left to receive the lines that were on their way when it was replaced. */
const HANDOVER_MS = 50;

async function* readFiles(context: Context, id: string, options: LogOptions): AsyncIterable<LogEntry> {
  const { follow, tail, signal } = options;
  const { logPath } = context.inventory.recall(id) ?? (await context.inventory.inspect(id, signal));
  if (!logPath) return;
  let file = await openLogFile(logPath, tail);
  const activity = follow ? watchActivity(context, { id, path: logPath, signal }) : undefined;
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
