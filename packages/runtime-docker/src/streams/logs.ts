import type { LogEntry, LogOptions } from '@podwright/contracts';
import type { Parts } from '../parts';
import { logEntries } from './log-entries';

type Entries = AsyncIterable<LogEntry> | Iterable<LogEntry>;

const LINE_FEED = 0x0a;

export async function* readLogs(
  { engine, inventory }: Parts,
  id: string,
  options: LogOptions,
): AsyncGenerator<LogEntry, void> {
  const { follow = false, tail, since, signal } = options;
  const { tty } = await inventory.get(id, signal);
  async function* read(more: object): AsyncGenerator<LogEntry, void> {
    const query = { stdout: true, stderr: true, timestamps: true, ...more };
    yield* logEntries(await engine.open({ method: 'GET', path: `/containers/${id}/logs`, query }, signal), tty);
  }
  const entries = tail ? await entriesInLastLines(tail, (count) => read({ tail: count })) : tail;
  const range = { tail: entries ?? 'all', since: secondsOf(since ?? 0) };
  if (!follow) return yield* read(range);
  const fromNow = { since: secondsOf(Math.max(since ?? 0, engine.clock.now())) };
  yield* followToTheEnd(read({ ...range, follow }), (timestamp) =>
    read(timestamp ? { since: secondsOfStamp(timestamp) } : tail === 0 ? fromNow : range),
  );
}

const secondsOf = (epochMs: number): string => (Math.max(0, epochMs) / 1000).toFixed(3);
const secondsOfStamp = (stamp: string): string => `${Math.floor(Date.parse(stamp) / 1000)}${stamp.slice(-11, -1)}`;

/** Docker may end a followed log at the exit without its last entries, so what came after is read once more. */
export async function* followToTheEnd(
  followed: Entries,
  readSince: (timestamp: string | undefined) => Entries,
): AsyncGenerator<LogEntry, void> {
  // The pieces of a long line share a timestamp, so they are counted.
  const given = { stdout: { timestamp: '', count: 0 }, stderr: { timestamp: '', count: 0 } };
  let last: string | undefined;
  for await (const entry of followed) {
    const { stream, timestamp } = entry;
    given[stream] = { timestamp, count: given[stream].timestamp === timestamp ? given[stream].count + 1 : 1 };
    last = timestamp;
    yield entry;
  }
  for await (const entry of readSince(last)) {
    const seen = given[entry.stream];
    if (entry.timestamp > seen.timestamp || (entry.timestamp === seen.timestamp && seen.count-- <= 0)) yield entry;
  }
}

/** Docker's `tail` counts entries, and a long line is several. Nothing means that the log has no more lines than that. */
export async function entriesInLastLines(
  lines: number,
  readLast: (count: number) => Entries,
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
