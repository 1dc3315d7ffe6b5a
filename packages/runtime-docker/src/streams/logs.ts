import type { LogEntry, LogOptions } from '@podwright/contracts';
import type { Deps } from '../deps';
import { followLog, type Entries } from './follow';
import { logEntries } from './log-entries';

const LINE_FEED = 0x0a;
/** That of Engine 20.10, which sends a new file twice after a rotation. */
const REPEATING_API = 'v1.41';

export async function* readLogs(
  { engine, inventory }: Deps,
  id: string,
  options: LogOptions,
): AsyncGenerator<LogEntry, void> {
  const { follow = false, tail, since, signal } = options;
  const { tty, maxLogBytes } = await inventory.get(id, signal);
  async function* read(more: object): AsyncGenerator<LogEntry, void> {
    const query = { stdout: true, stderr: true, timestamps: true, ...more };
    yield* logEntries(await engine.open({ method: 'GET', path: `/containers/${id}/logs`, query }, signal), tty);
  }
  const entries = tail ? await entriesInLastLines(tail, (count) => read({ tail: count })) : tail;
  const range = { tail: entries ?? 'all', since: secondsOf(since ?? 0) };
  if (!follow) return yield* read(range);
  const { clock } = engine;
  const { apiVersion } = await engine.handshake(signal);
  // "No lines" would mean another place each time that it is asked for.
  const fromNow = { since: secondsOf(Math.max(since ?? 0, clock.now())) };
  yield* followLog({
    clock,
    rotatesAtBytes: maxLogBytes,
    repeatsFiles: apiVersion === REPEATING_API,
    read({ follow, since: stamp, tail: last }) {
      if (stamp) return read({ follow, since: secondsOfStamp(stamp) });
      if (last) return read({ follow, tail: last });
      return read({ follow, ...(tail === 0 && !follow ? fromNow : range) });
    },
  });
}

const secondsOf = (epochMs: number): string => (Math.max(0, epochMs) / 1000).toFixed(3);
const secondsOfStamp = (stamp: string): string => `${Math.floor(Date.parse(stamp) / 1000)}${stamp.slice(-11, -1)}`;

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
