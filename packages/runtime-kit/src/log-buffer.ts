import {
  createChanges,
  onAbort,
  systemClock,
  type Cancel,
  type Clock,
  type LogEntry,
  type LogOptions,
} from '@podwright/contracts';

type Stream = LogEntry['stream'];

export interface LogBufferOptions {
  clock?: Clock;
  /** How much of the newest output is always kept. 1 MiB by default. */
  maxBytes?: number;
  /** How much is kept for a reader that is behind. 128 MiB by default. */
  maxBacklogBytes?: number;
}

/** What one instance wrote. It never holds up the writer: a reader that misses lines is told how many. */
export interface LogBuffer {
  append(stream: Stream, data: Buffer): void;
  /** Nothing more will be written, so followers finish. */
  end(): void;
  /** Ends it, and waits no longer for a first reader. Those that have begun read on. */
  dispose(): void;
  /** As `Runtime.logs`. */
  read(options: LogOptions): AsyncIterable<LogEntry>;
}

interface Chunk {
  time: number;
  stream: Stream;
  data: Buffer;
  /** Whether it begins within a line. */
  continuesLine: boolean;
  /** How many lines of either stream began before it, and by its end. */
  linesBefore: number;
  linesAfter: number;
}

const MiB = 1024 * 1024;
const LINE_FEED = 10;
/** Roughly what a chunk takes beyond its bytes, so that many small writes are bounded too. */
const CHUNK_OVERHEAD = 256;
/** A reader learns of a container only after it has started, and it may have written much by then. */
const FIRST_READER_MS = 10_000;

const endOfLine = (data: Buffer, start: number): number => data.indexOf(LINE_FEED, start) + 1 || data.length;
const endsLine = (data: Buffer): boolean => data.at(-1) === LINE_FEED;

function entryOf(time: number, stream: Stream, text: string): LogEntry {
  return { timestamp: new Date(time).toISOString(), stream, data: Buffer.from(text) };
}

export function createLogBuffer(options: LogBufferOptions = {}): LogBuffer {
  const { clock = systemClock, maxBytes = MiB, maxBacklogBytes = 128 * MiB } = options;
  // By serial number. Kept as they came and split when read, so that output which nobody reads costs little.
  const chunks = new Map<number, Chunk>();
  const readers = new Set<{ next: number }>();
  const changes = createChanges(clock);
  const midLine = new Set<Stream>();
  let oldest = 0;
  let written = 0;
  let lines = 0;
  let bytes = 0;
  let ended = false;
  let awaitsFirstReader = true;
  let cancelWait: Cancel | undefined;

  function trim(): void {
    for (; bytes > maxBytes && chunks.size > 1; chunks.delete(oldest++)) {
      const isUnread = awaitsFirstReader || [...readers].some(({ next }) => next <= oldest);
      if (isUnread && bytes <= maxBacklogBytes) return;
      bytes -= chunks.get(oldest)!.data.length + CHUNK_OVERHEAD;
    }
  }

  function stopAwaitingFirstReader(): void {
    awaitsFirstReader = false;
    cancelWait?.();
    trim();
  }

  function end(): void {
    ended = true;
    changes.notify();
  }

  /** Where the last `count` lines begin. A last line with no line feed counts as one. */
  function findTail(count: number): { next: number; offset: number } {
    if (count === 0) return { next: written, offset: 0 };
    let feeds = count;
    for (let next = written - 1; next >= oldest; next--) {
      const { data } = chunks.get(next)!;
      for (let offset = data.length - (next === written - 1 ? 1 : 0); offset > 0; offset--) {
        if (data[offset - 1] === LINE_FEED && --feeds === 0) return { next, offset };
      }
    }
    return { next: oldest, offset: 0 };
  }

  async function* readFrom(
    reader: { next: number; offset: number },
    { follow, since = -Infinity, signal }: LogOptions,
  ): AsyncIterable<LogEntry> {
    const last = follow ? Infinity : written;
    /** The streams whose line the reader has begun, and those whose line began in what it missed. */
    const open = new Set<Stream>();
    const skipping = new Set<Stream>();
    let linesPassed = reader.next === 0 ? 0 : (chunks.get(reader.next)?.linesBefore ?? lines);

    while (reader.next < last) {
      signal.throwIfAborted();
      if (reader.next < oldest) {
        const { time, linesBefore } = chunks.get(oldest)!;
        const dropped = linesBefore - linesPassed + open.size;
        [reader.next, reader.offset, linesPassed] = [oldest, 0, linesBefore];
        skipping.add('stdout').add('stderr');
        for (const stream of open) yield entryOf(time, stream, '\n');
        open.clear();
        if (dropped > 0)
          yield entryOf(time, 'stderr', `[podwright: dropped ${dropped} lines that were not read in time]\n`);
        continue;
      }
      const chunk = chunks.get(reader.next);
      if (!chunk) {
        if (ended) return;
        await changes.next(signal);
        continue;
      }

      const { time, stream, data } = chunk;
      let start = skipping.has(stream) && chunk.continuesLine ? endOfLine(data, 0) : reader.offset;
      if (start < data.length || endsLine(data)) skipping.delete(stream);
      [reader.next, reader.offset, linesPassed] = [reader.next + 1, 0, chunk.linesAfter];
      trim();
      if (time < since) continue;
      const timestamp = new Date(time).toISOString();
      while (start < data.length) {
        const line = data.subarray(start, (start = endOfLine(data, start)));
        if (!endsLine(line) && reader.next < oldest && !open.has(stream)) {
          // Its end has been dropped, so it counts as dropped whole.
          linesPassed--;
          break;
        }
        if (endsLine(line)) open.delete(stream);
        else open.add(stream);
        yield { timestamp, stream, data: line };
      }
    }
  }

  return {
    append(stream, data) {
      if (data.length === 0) return;
      const [continuesLine, linesBefore] = [midLine.has(stream), lines];
      for (let at = continuesLine ? endOfLine(data, 0) : 0; at < data.length; at = endOfLine(data, at)) lines++;
      if (endsLine(data)) midLine.delete(stream);
      else midLine.add(stream);
      chunks.set(written++, { time: clock.now(), stream, data, continuesLine, linesBefore, linesAfter: lines });
      bytes += data.length + CHUNK_OVERHEAD;
      if (awaitsFirstReader && bytes > maxBytes) cancelWait ??= clock.after(FIRST_READER_MS, stopAwaitingFirstReader);
      trim();
      changes.notify();
    },
    end,
    dispose() {
      stopAwaitingFirstReader();
      end();
    },
    async *read(logOptions) {
      const { tail, since, signal } = logOptions;
      const wantsAll = tail === undefined && since === undefined;
      const reader = tail === undefined ? { next: wantsAll ? 0 : oldest, offset: 0 } : findTail(tail);
      const leave = (): void => {
        readers.delete(reader);
        trim();
      };
      readers.add(reader);
      if (wantsAll) stopAwaitingFirstReader();
      const unlisten = onAbort(signal, leave);
      try {
        yield* readFrom(reader, logOptions);
      } finally {
        unlisten();
        leave();
      }
    },
  };
}
