import { PodwrightError } from '@podwright/contracts';

export interface Frame {
  stream: 'stdout' | 'stderr';
  data: Buffer;
}

export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

const HEADER_BYTES = 8;
const MAX_FRAME_BYTES = 4 * 2 ** 20;
const [STDERR, DAEMON_ERROR] = [2, 3];

/** A process's output. With a terminal there is one stream, and Docker does not frame it. */
export async function* outputOf(chunks: Chunks, tty: boolean): AsyncGenerator<Frame, void> {
  if (!tty) return yield* demultiplex(chunks);
  for await (const data of chunks) yield { stream: 'stdout', data };
}

/** Each frame is the stream's number, three zeros, the length in 32 bits, and that many bytes. */
export async function* demultiplex(chunks: Chunks): AsyncGenerator<Frame, void> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    while (pending.length >= HEADER_BYTES) {
      const [kind, size] = [pending.readUInt32LE(0), pending.readUInt32BE(4)];
      if (kind > DAEMON_ERROR || size > MAX_FRAME_BYTES)
        throw new PodwrightError('corrupt-data', "Docker's output is not in frames");
      if (pending.length < HEADER_BYTES + size) break;
      const data = pending.subarray(HEADER_BYTES, HEADER_BYTES + size);
      pending = pending.subarray(HEADER_BYTES + size);
      if (kind === DAEMON_ERROR) throw new PodwrightError('operation-failed', data.toString().trim());
      yield { stream: kind === STDERR ? 'stderr' : 'stdout', data };
    }
  }
  if (pending.length > 0) throw new PodwrightError('corrupt-data', "Docker's output ended in the middle of a frame");
}
