import { PodwrightError } from '@podwright/contracts';

export type Frame =
  | { kind: 'data'; stream: number; bytes: Buffer; last: boolean }
  /** `block` is compressed, in a context that runs through the whole connection. */
  | { kind: 'open' | 'reply' | 'headers'; stream: number; block: Buffer; last: boolean }
  | { kind: 'reset'; stream: number; status: number }
  | { kind: 'ping'; id: number };

const HEADER_BYTES = 8;
const CONTROL = 0x8000;
const VERSION = 3;
const FIN = 0x01;
const STREAM_ID = 0x7fffffff;
export const LONGEST_CONTROL_FRAME = 64 * 1024;

/** Each control frame's type, and the size of the fields that it begins with. */
const LAYOUTS = {
  open: { type: 1, fixed: 10 },
  reply: { type: 2, fixed: 4 },
  reset: { type: 3, fixed: 8 },
  ping: { type: 6, fixed: 4 },
  headers: { type: 8, fixed: 4 },
};
const KINDS = Object.keys(LAYOUTS) as (keyof typeof LAYOUTS)[];

/**
 * Turns a connection's bytes into SPDY/3.1 frames, however they are cut. Data is passed on in pieces as it comes, so
 * that nothing larger than a control frame is ever held. Throws `corrupt-data` or `limit-exceeded`.
 */
export function createFrameParser(): (chunk: Buffer) => Frame[] {
  let held: Buffer = Buffer.alloc(0);
  let data: { stream: number; last: boolean; left: number } | undefined;

  return (chunk) => {
    const frames: Frame[] = [];
    let rest = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    const take = (count: number): Buffer => {
      const taken = rest.subarray(0, count);
      rest = rest.subarray(count);
      return taken;
    };
    for (;;) {
      if (data) {
        const bytes = take(data.left);
        data.left -= bytes.length;
        const last = data.last && data.left === 0;
        if (bytes.length > 0 || last) frames.push({ kind: 'data', stream: data.stream, bytes, last });
        if (data.left > 0) break;
        data = undefined;
      }
      if (rest.length < HEADER_BYTES) break;
      const length = rest.readUIntBE(5, 3);
      const last = (rest[4]! & FIN) !== 0;
      if ((rest.readUInt16BE(0) & CONTROL) === 0) {
        data = { stream: take(HEADER_BYTES).readUInt32BE(0), last, left: length };
        continue;
      }
      checkControlHeader(rest.readUInt16BE(0) & ~CONTROL, length);
      if (rest.length < HEADER_BYTES + length) break;
      const frame = controlFrame(take(HEADER_BYTES).readUInt16BE(2), take(length), last);
      if (frame) frames.push(frame);
    }
    held = rest;
    return frames;
  };
}

function checkControlHeader(version: number, length: number): void {
  if (version !== VERSION)
    throw new PodwrightError('corrupt-data', `a SPDY frame has version ${version}, not ${VERSION}`);
  if (length > LONGEST_CONTROL_FRAME) {
    throw new PodwrightError(
      'limit-exceeded',
      `a SPDY control frame has ${length} bytes, past ${LONGEST_CONTROL_FRAME}`,
    );
  }
}

/** Kubernetes uses neither settings nor flow control, and follows a GOAWAY by closing. Those frames are skipped. */
function controlFrame(type: number, body: Buffer, last: boolean): Frame | undefined {
  const kind = KINDS.find((candidate) => LAYOUTS[candidate].type === type);
  if (!kind) return undefined;
  const { fixed } = LAYOUTS[kind];
  if (body.length < fixed) throw new PodwrightError('corrupt-data', `a SPDY ${kind} frame is too short`);
  if (kind === 'ping') return { kind, id: body.readUInt32BE(0) };
  const stream = body.readUInt32BE(0) & STREAM_ID;
  return kind === 'reset'
    ? { kind, stream, status: body.readUInt32BE(4) }
    : { kind, stream, block: body.subarray(fixed), last };
}

/** A data frame's `bytes` must be under 16 MiB. */
export function encodeFrame(frame: Frame): Buffer {
  const { type, fixed } = frame.kind === 'data' ? { type: 0, fixed: 0 } : LAYOUTS[frame.kind];
  const tail = 'bytes' in frame ? frame.bytes : 'block' in frame ? frame.block : Buffer.alloc(0);
  const head = Buffer.alloc(HEADER_BYTES + fixed);
  head[4] = 'last' in frame && frame.last ? FIN : 0;
  head.writeUIntBE(fixed + tail.length, 5, 3);
  if (frame.kind === 'data') head.writeUInt32BE(frame.stream, 0);
  else {
    head.writeUInt16BE(CONTROL | VERSION, 0);
    head.writeUInt16BE(type, 2);
    head.writeUInt32BE(frame.kind === 'ping' ? frame.id : frame.stream, HEADER_BYTES);
    if (frame.kind === 'reset') head.writeUInt32BE(frame.status, HEADER_BYTES + 4);
  }
  return Buffer.concat([head, tail]);
}
