import { PodwrightError, type LogEntry } from '@podwright/contracts';
import { demultiplex, type Chunks, type Frame } from './frames';

const STAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z /;
const STAMP_BYTES = 31;
// Docker cuts a longer line into entries of this size, each with the line's timestamp.
const PIECE_BYTES = 16 * 1024;
const MAX_ENTRY_BYTES = 2 ** 20;

/** The entries of a log that was asked for with timestamps. */
export async function* logEntries(chunks: Chunks, tty: boolean): AsyncGenerator<LogEntry> {
  for await (const { stream, data } of tty ? splitTerminalLog(chunks) : demultiplex(chunks)) {
    const stamp = data.toString('latin1', 0, STAMP_BYTES);
    if (!STAMP.test(stamp)) throw new PodwrightError('corrupt-data', 'Docker sent a log entry with no timestamp');
    yield { timestamp: stamp.trimEnd(), stream, data: data.subarray(STAMP_BYTES) };
  }
}

/** With no frames, an entry ends at a line feed, or where its own timestamp comes again after a full piece. */
async function* splitTerminalLog(chunks: Chunks): AsyncGenerator<Frame> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = Buffer.concat([pending, chunk]);
    for (let end = endOfEntry(pending); end > 0; end = endOfEntry(pending)) {
      yield { stream: 'stdout', data: pending.subarray(0, end) };
      pending = pending.subarray(end);
    }
    if (pending.length > MAX_ENTRY_BYTES)
      throw new PodwrightError('corrupt-data', 'Docker sent a log entry with no end');
  }
  if (pending.length > 0) yield { stream: 'stdout', data: pending };
}

function endOfEntry(bytes: Buffer): number {
  const afterLine = bytes.indexOf('\n') + 1;
  const line = afterLine > 0 ? bytes.subarray(0, afterLine) : bytes;
  const nextPiece = line.length > PIECE_BYTES ? line.indexOf(line.subarray(0, STAMP_BYTES), PIECE_BYTES) : -1;
  return nextPiece > 0 ? nextPiece : afterLine;
}
