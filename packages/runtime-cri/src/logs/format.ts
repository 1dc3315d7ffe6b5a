import type { LogEntry } from '@podwright/contracts';

// A log file has one record a line: `<RFC 3339 time> <stdout|stderr> <F|P> <text>`. `F` ends a line of the container's,
// and `P` leaves it open. cri-dockerd links to Docker's files instead, where each line is a JSON object.

export const LINE_FEED = 10;
/** No header is longer. */
export const MAX_HEADER_BYTES = 96;
/** A longer record is handed on in pieces. Runtimes cut theirs at 16 KiB unless told not to. */
export const MAX_RECORD_BYTES = 128 * 1024;

const HEADER = /^(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) (stdout|stderr) ([FP])(?::[^ \n]{0,32})? /;
const OPEN_BRACE = 123;

export interface Header extends Omit<LogEntry, 'data'> {
  endsLine: boolean;
  length: number;
}

export function parseHeader(record: Buffer): Header | undefined {
  const [all, timestamp, stream, tag] = HEADER.exec(record.toString('latin1', 0, MAX_HEADER_BYTES)) ?? [];
  if (!all || !timestamp) return undefined;
  return { timestamp, stream: stream as Header['stream'], endsLine: tag === 'F', length: all.length };
}

function parseDockerRecord(record: Buffer): LogEntry | undefined {
  try {
    const { log, stream, time } = JSON.parse(record.toString()) as Record<string, unknown>;
    const isValid = typeof log === 'string' && typeof time === 'string' && (stream === 'stdout' || stream === 'stderr');
    return isValid ? { timestamp: time, stream, data: Buffer.from(log) } : undefined;
  } catch {
    return undefined;
  }
}

/** Takes a file's bytes in any pieces, and gives the entries that they complete. Malformed records are left out. */
export function createLogParser(): (chunk: Buffer) => LogEntry[] {
  let pending: Buffer = Buffer.alloc(0);
  /** Set in the middle of a record that was too long to hold. */
  let overlong: { header?: Header } | undefined;

  function parse(bytes: Buffer, isWhole: boolean): LogEntry | undefined {
    const header = overlong ? overlong.header : parseHeader(bytes);
    const start = overlong ? 0 : header?.length;
    const isDocker = !overlong && isWhole && bytes[0] === OPEN_BRACE;
    overlong = isWhole ? undefined : { header };
    if (!header) return isDocker ? parseDockerRecord(bytes) : undefined;
    const data = bytes.subarray(start, isWhole && !header.endsLine ? -1 : undefined);
    return data.length > 0 ? { timestamp: header.timestamp, stream: header.stream, data } : undefined;
  }

  return (chunk) => {
    const entries: LogEntry[] = [];
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    for (;;) {
      const lineLength = pending.subarray(0, MAX_RECORD_BYTES).indexOf(LINE_FEED) + 1;
      if (lineLength === 0 && pending.length < MAX_RECORD_BYTES) return entries;
      const length = lineLength || MAX_RECORD_BYTES;
      const entry = parse(pending.subarray(0, length), lineLength > 0);
      if (entry) entries.push(entry);
      pending = pending.subarray(length);
    }
  };
}
