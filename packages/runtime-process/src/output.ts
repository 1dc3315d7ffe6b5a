import { onAbort, type Clock, type LogEntry, type LogOptions } from '@podwright/contracts';

/** The newest part of what an instance wrote. A reader that falls behind misses what was dropped. */
export interface Output {
  append(stream: LogEntry['stream'], data: Buffer): void;
  end(): void;
  read(options: LogOptions): AsyncIterable<LogEntry>;
}

interface Chunk {
  time: number;
  stream: LogEntry['stream'];
  data: Buffer;
}

const LINE_FEED = 10;
/** Roughly what a chunk takes beyond its bytes, so that many small writes are bounded too. */
const CHUNK_OVERHEAD = 256;

/** Where the last `count` lines begin. A last line with no line feed counts as one. */
function findTail(chunks: Chunk[], count: number): { index: number; offset: number } {
  if (count === 0) return { index: chunks.length, offset: 0 };
  let feeds = count;
  for (let index = chunks.length - 1; index >= 0; index--) {
    const { data } = chunks[index]!;
    for (let offset = data.length - (index === chunks.length - 1 ? 1 : 0); offset > 0; offset--) {
      if (data[offset - 1] === LINE_FEED && --feeds === 0) return { index, offset };
    }
  }
  return { index: 0, offset: 0 };
}

function* linesOf({ time, stream, data }: Chunk, offset: number): Iterable<LogEntry> {
  const timestamp = new Date(time).toISOString();
  for (let start = offset; start < data.length;) {
    const end = data.indexOf(LINE_FEED, start) + 1 || data.length;
    yield { timestamp, stream, data: data.subarray(start, end) };
    start = end;
  }
}

export function createOutput({ clock, maxBytes }: { clock: Clock; maxBytes: number }): Output {
  // Kept as they came and split when read, so that output which nobody reads costs little.
  const chunks: Chunk[] = [];
  const waiting = new Set<() => void>();
  let dropped = 0;
  let bytes = 0;
  let ended = false;

  function changed(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        waiting.delete(wake);
        unlisten();
        resolve();
      };
      waiting.add(wake);
      const unlisten = onAbort(signal, wake);
    });
  }

  return {
    append(stream, data) {
      chunks.push({ time: clock.now(), stream, data });
      bytes += data.length + CHUNK_OVERHEAD;
      for (; bytes > maxBytes && chunks.length > 1; dropped++) bytes -= chunks.shift()!.data.length + CHUNK_OVERHEAD;
      for (const wake of waiting) wake();
    },
    end() {
      ended = true;
      for (const wake of waiting) wake();
    },
    async *read({ follow, tail, since = -Infinity, signal }) {
      const start = tail === undefined ? { index: 0, offset: 0 } : findTail(chunks, tail);
      const first = dropped + start.index;
      const last = follow ? Infinity : dropped + chunks.length;
      for (let next = first; next < last;) {
        signal.throwIfAborted();
        const chunk = chunks[next - dropped];
        if (chunk) {
          if (chunk.time >= since) yield* linesOf(chunk, next === first ? start.offset : 0);
          next++;
        } else if (next < dropped) next = dropped;
        else if (ended) return;
        else await changed(signal);
      }
    },
  };
}
