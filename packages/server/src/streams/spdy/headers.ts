import { constants, createInflate, deflateRawSync, deflateSync } from 'node:zlib';
import { PodwrightError } from '@podwright/contracts';
import { DICTIONARY } from './dictionary';

/** By lower-case name. */
export type StreamHeaders = Map<string, string>;

const LONGEST_BLOCK = 64 * 1024;

export interface HeaderReader {
  /** Takes every block of one connection, in order and one at a time. Rejects with `corrupt-data` or `limit-exceeded`. */
  read(block: Buffer): Promise<StreamHeaders>;
  close(): void;
}

export function createHeaderReader(): HeaderReader {
  const inflate = createInflate({ dictionary: DICTIONARY, flush: constants.Z_SYNC_FLUSH });
  let parts: Buffer[] = [];
  let size = 0;
  let fail: (error: Error) => void = () => {};
  inflate.on('error', (cause) => fail(new PodwrightError('corrupt-data', `SPDY headers: ${cause.message}`, { cause })));
  inflate.on('data', (part: Buffer) => {
    parts.push(part);
    size += part.length;
    if (size <= LONGEST_BLOCK) return;
    fail(new PodwrightError('limit-exceeded', `SPDY headers inflate past ${LONGEST_BLOCK} bytes`));
    inflate.destroy();
  });

  return {
    async read(block) {
      parts = [];
      size = 0;
      await new Promise((resolve, reject) => {
        fail = reject;
        inflate.write(block, resolve);
      });
      return parseHeaders(Buffer.concat(parts));
    },
    close: () => void inflate.destroy(),
  };
}

/** A count, then that many names and values, each after its length. */
export function parseHeaders(bytes: Buffer): StreamHeaders {
  let offset = 0;
  const take = (count: number): Buffer => {
    if (count > bytes.length - offset) throw new PodwrightError('corrupt-data', 'SPDY headers are cut short');
    return bytes.subarray(offset, (offset += count));
  };
  const text = (): string => take(take(4).readUInt32BE()).toString();
  const headers: StreamHeaders = new Map();
  for (let left = take(4).readUInt32BE(); left > 0; left--) headers.set(text().toLowerCase(), text());
  return headers;
}

// A reply has no headers. Its block refers to no earlier one, so a connection needs no compressor of its own: the first
// block opens the zlib stream, and the same few bytes continue it ever after.
const NO_HEADERS = Buffer.alloc(4);
const FLUSHED = { finishFlush: constants.Z_SYNC_FLUSH };
export const FIRST_EMPTY_BLOCK = deflateSync(NO_HEADERS, { ...FLUSHED, dictionary: DICTIONARY });
export const LATER_EMPTY_BLOCK = deflateRawSync(NO_HEADERS, FLUSHED);
