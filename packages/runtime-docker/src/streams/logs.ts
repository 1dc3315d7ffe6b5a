import type { LogEntry, LogOptions } from '@podwright/contracts';
import type { Parts } from '../parts';
import { logEntries } from './log-entries';

const LINE_FEED = 0x0a;

export async function* readLogs(
  { engine, inventory }: Parts,
  id: string,
  options: LogOptions,
): AsyncGenerator<LogEntry> {
  const { follow = false, tail, since, signal } = options;
  const { tty } = await inventory.get(id, signal);
  async function* read(more: object): AsyncGenerator<LogEntry> {
    const query = { stdout: true, stderr: true, timestamps: true, ...more };
    yield* logEntries(await engine.open({ method: 'GET', path: `/containers/${id}/logs`, query }, signal), tty);
  }
  const entries = tail ? await entriesInLastLines(tail, (count) => read({ tail: count })) : tail;
  yield* read({ follow, tail: entries ?? 'all', since: (Math.max(0, since ?? 0) / 1000).toFixed(3) });
}

/** Docker's `tail` counts entries, and a long line is several. Nothing means that the log has no more lines than that. */
export async function entriesInLastLines(
  lines: number,
  readLast: (count: number) => AsyncIterable<LogEntry> | Iterable<LogEntry>,
): Promise<number | undefined> {
  for (let asked = lines + 1; Number.isSafeInteger(asked); asked *= 4) {
    // Where each line but the first begins.
    const starts: number[] = [];
    let count = 0;
    let endedLine = false;
    for await (const { data } of readLast(asked)) {
      if (endedLine) starts.push(count);
      endedLine = data.at(-1) === LINE_FEED;
      count++;
    }
    if (starts.length >= lines) return count - starts.at(-lines)!;
    if (count < asked) break;
  }
  return undefined;
}
