import type { Clock, LogEntry } from '@podwright/contracts';

export type Entries = AsyncIterable<LogEntry, void> | Iterable<LogEntry, void>;

export interface FollowedLog {
  /** With neither `since` nor `tail`, it begins where the caller asked to. */
  read(options: { follow: boolean; since?: string; tail?: number }): Entries;
  clock: Clock;
  /** The size at which files are rotated. */
  rotatesAtBytes?: number;
  /** Whether the daemon may send a new file twice. */
  repeatsFiles?: boolean;
}

/** The last entry of one stream that was passed on. The pieces of a long line share a timestamp, so they are counted. */
interface Position {
  last?: LogEntry;
  passed: number;
  /** How many with that timestamp have come since the daemon last went back. */
  received: number;
}

const LINE_FEED = 0x0a;
/** Docker writes a log no faster. */
const MAX_BYTES_PER_MS = 200_000;
/** `since` has the daemon decode every file, so this many last entries are tried first. */
const SHORT_TAIL = 200;

/** Goes on from the entries that have this timestamp, which come again. */
async function* resume(log: FollowedLog, since: string | undefined, follow: boolean): AsyncGenerator<LogEntry, void> {
  if (!since) return yield* log.read({ follow });
  let [reachesBack, hasArrived] = [false, false];
  for await (const entry of log.read({ follow, tail: SHORT_TAIL })) {
    reachesBack ||= entry.timestamp < since;
    hasArrived ||= entry.timestamp >= since;
    if (!reachesBack) break;
    if (hasArrived) yield entry;
  }
  if (!reachesBack) yield* log.read({ follow, since });
}

/** Moves the position on, unless the entry has been passed on before. */
function advance(position: Position, entry: LogEntry, mayRepeat: boolean): boolean {
  const { last } = position;
  if (mayRepeat && last && entry.timestamp < last.timestamp) {
    position.received = 0;
    return false;
  }
  if (entry.timestamp !== last?.timestamp) Object.assign(position, { passed: 0, received: 0 });
  else if (mayRepeat && last.data.at(-1) === LINE_FEED) return false;
  if (++position.received <= position.passed) return false;
  Object.assign(position, { last: entry, passed: position.received });
  return true;
}

/**
 * Gives each entry once. While it follows, Docker skips the files that are rotated while it is behind, may repeat one,
 * and may end at the exit without the last entries. What it sends of the time before a request is always right, so it
 * is asked again wherever it may have skipped, and once more at the end.
 */
export async function* followLog(log: FollowedLog): AsyncGenerator<LogEntry, void> {
  const { clock, rotatesAtBytes = Infinity, repeatsFiles = false } = log;
  const fillMs = rotatesAtBytes / MAX_BYTES_PER_MS;
  const beganAt = clock.now();
  const positions: Record<LogEntry['stream'], Position> = {
    stdout: { passed: 0, received: 0 },
    stderr: { passed: 0, received: 0 },
  };
  // The last entry that was passed on, of either stream.
  let previous: { timestamp: string; time: number } | undefined;

  /** Returns false if it stopped at a possible gap. */
  async function* readOnce(follow: boolean): AsyncGenerator<LogEntry, boolean> {
    const askedAt = clock.now();
    const isFirst = previous === undefined;
    let behindMs = 0;
    for (const position of Object.values(positions)) position.received = 0;
    for await (const entry of resume(log, previous?.timestamp, follow)) {
      const time = Date.parse(entry.timestamp);
      const before = previous?.time ?? time;
      // A skipped file took time to fill, for all of which the daemon was behind.
      if (follow && time >= askedAt && Math.min(behindMs, time - before) >= fillMs) return false;
      // Times also go back where the clock was set back, be it before this began or just now.
      const mayRepeat = !isFirst || (repeatsFiles && before >= beganAt && before <= clock.now());
      if (advance(positions[entry.stream], entry, mayRepeat)) {
        previous = { timestamp: entry.timestamp, time };
        yield entry;
      }
      behindMs = clock.now() - Math.max(previous?.time ?? time, askedAt);
    }
    return true;
  }

  while (!(yield* readOnce(true)));
  yield* readOnce(false);
}
