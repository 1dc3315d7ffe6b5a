import { deflateSync } from 'node:zlib';
import { hasCode } from '@podwright/contracts';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compress, headerBytes } from './client.test-kit';
import { DICTIONARY } from './dictionary';
import { createFrameParser, encodeFrame, type Frame } from './frames';
import { createHeaderReader, FIRST_EMPTY_BLOCK, LATER_EMPTY_BLOCK } from './headers';

const SEEDED = { seed: 1, numRuns: 300 };
const bytes = fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array));
const stream = fc.integer({ min: 1, max: 2 ** 31 - 1 });
const frame = fc.oneof(
  fc.record({ kind: fc.constant('data'), stream, bytes, last: fc.constant(true) }),
  fc.record({ kind: fc.constantFrom('open', 'reply', 'headers'), stream, block: bytes, last: fc.boolean() }),
  fc.record({ kind: fc.constant('reset'), stream, status: fc.nat() }),
  fc.record({ kind: fc.constant('ping'), id: fc.nat() }),
) as fc.Arbitrary<Frame>;
const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const isCoded = (error) => hasCode(error, 'corrupt-data', 'limit-exceeded');

/** Feeds the parser in pieces, and joins the pieces of each data frame again. */
function parseInPieces(wire: Buffer, size: number) {
  const parse = createFrameParser();
  const frames: Frame[] = [];
  for (let at = 0; at < wire.length; at += size) {
    for (const next of parse(wire.subarray(at, at + size))) {
      const before = frames.at(-1);
      if (next.kind !== 'data' || before?.kind !== 'data' || before.last) frames.push(next);
      else frames[frames.length - 1] = { ...next, bytes: Buffer.concat([before.bytes, next.bytes]) };
    }
  }
  return frames;
}

describe('frames', () => {
  it('reads the layouts of the specification, and skips the frames that Kubernetes does not use', () => {
    const settings = '8003 0004 00 000004 00000000';
    const wire = hex(`8003 0001 01 00000b 00000003 00000000 0000 aa ${settings} 00000003 01 000002 6869`);
    expect(createFrameParser()(wire)).toEqual([
      { kind: 'open', stream: 3, block: hex('aa'), last: true },
      { kind: 'data', stream: 3, bytes: Buffer.from('hi'), last: true },
    ]);
  });

  it('reads back any frames, however the bytes are cut', () => {
    const property = fc.property(fc.array(frame), fc.integer({ min: 1, max: 64 }), (frames, size) => {
      expect(parseInPieces(Buffer.concat(frames.map(encodeFrame)), size)).toEqual(frames);
    });
    fc.assert(property, SEEDED);
  });

  it('gives frames or a coded error for any damage', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(fc.array(frame, { minLength: 1 }), damage, (frames, edits) => {
      const wire = Buffer.concat(frames.map(encodeFrame));
      for (const [at, value] of edits) wire[at % wire.length] = value;
      try {
        return Array.isArray(parseInPieces(wire, 7));
      } catch (error) {
        return isCoded(error);
      }
    });
    fc.assert(property, SEEDED);
  });

  it('passes on the start of a huge data frame, and refuses a huge control frame by its header', () => {
    expect(createFrameParser()(hex('00000001 01 ffffff 61'))).toEqual([
      { kind: 'data', stream: 1, bytes: hex('61'), last: false },
    ]);
    expect(() => createFrameParser()(hex('8003 0001 00 010001'))).toThrow(/65537 bytes/);
  });
});

describe('headers', () => {
  it("has the dictionary whose checksum is SPDY/3's", () => {
    expect(deflateSync('', { dictionary: DICTIONARY }).toString('hex', 2, 6)).toBe('e3c6a7c2');
  });

  it("reads back any run of blocks, and the server's own replies", async () => {
    const block = fc.uniqueArray(fc.tuple(fc.stringMatching(/^[a-z]+$/), fc.string()), { selector: ([name]) => name });
    const property = fc.asyncProperty(fc.array(block, { maxLength: 3 }), async (blocks) => {
      const reader = createHeaderReader();
      expect((await reader.read(FIRST_EMPTY_BLOCK)).size + (await reader.read(LATER_EMPTY_BLOCK)).size).toBe(0);
      for (const headers of blocks)
        expect([...(await reader.read(compress(headerBytes(headers), false)))]).toEqual(headers);
      reader.close();
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it('gives headers or a coded error for any blocks', async () => {
    const block = fc.oneof(
      bytes,
      bytes.map((inner) => compress(inner, true)),
      fc.constant(deflateSync(Buffer.alloc(4))),
    );
    const property = fc.asyncProperty(fc.array(block, { maxLength: 3 }), async (blocks) => {
      const reader = createHeaderReader();
      try {
        for (const each of blocks) await reader.read(each);
        return true;
      } catch (error) {
        return isCoded(error);
      } finally {
        reader.close();
      }
    });
    await fc.assert(property, SEEDED);
  });

  it('stops inflating a block at its bound', async () => {
    await expect(createHeaderReader().read(compress(Buffer.alloc(8 << 20), true))).rejects.toMatchObject({
      code: 'limit-exceeded',
    });
  });
});
