import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { collect } from '../daemon.test-kit';
import { jsonLines } from '../engine/json';
import { demultiplex } from './frames';
import { logEntries } from './log-entries';
import { entriesInLastLines } from './logs';

const STAMP = '2030-01-01T00:00:00.000000001Z';
const check = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 1 });

function frame(kind, data) {
  const header = Buffer.from([kind, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(Buffer.byteLength(data), 4);
  return Buffer.concat([header, Buffer.from(data)]);
}

function* chunked(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

describe('however the bytes are cut', () => {
  const size = fc.integer({ min: 1, max: 40 });

  it('frames keep their streams and their data', () =>
    check(fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array())), size, async (frames, size) => {
      const bytes = Buffer.concat(frames.map(([kind, data]) => frame(kind, data)));
      expect(await collect(demultiplex(chunked(bytes, size)))).toEqual(
        frames.map(([kind, data]) => ({ stream: kind === 1 ? 'stdout' : 'stderr', data: Buffer.from(data) })),
      );
    }));

  it('JSON lines keep their text', () =>
    check(fc.array(fc.record({ text: fc.string({ unit: 'binary' }) })), size, async (objects, size) => {
      const bytes = Buffer.from(objects.map((each) => JSON.stringify(each)).join('\r\n'));
      expect(await collect(jsonLines(chunked(bytes, size)))).toEqual(objects);
    }));

  it("a terminal's log loses its timestamps, those within a long line too", () =>
    check(fc.integer({ min: 500, max: 40_000 }), async (size) => {
      const pieces = [`${STAMP} is text here\r\n`, 'x'.repeat(16_384), 'y'.repeat(16_384), 'z\r\n', 'no end'];
      const bytes = Buffer.from(pieces.map((piece) => `${STAMP} ${piece}`).join(''));
      const entries = await collect(logEntries(chunked(bytes, size), true));
      expect(entries.map(({ timestamp, data }) => [timestamp, String(data)])).toEqual(
        pieces.map((piece) => [STAMP, piece]),
      );
    }));
});

it.each([
  ['frames', demultiplex],
  ['JSON lines', jsonLines],
  ['a log', (chunks) => logEntries(chunks, false)],
  ["a terminal's log", (chunks) => logEntries(chunks, true)],
])('any bytes read as %s give values or a coded error', (_, parse) => {
  const chunk = fc.oneof(
    fc.uint8Array().map(Buffer.from),
    fc.tuple(fc.nat(4), fc.string()).map((args) => frame(...args)),
  );
  return check(fc.array(chunk), async (chunks) => {
    const outcome = await collect(parse(chunks)).then(
      () => 'values',
      ({ code }) => code,
    );
    expect(['values', 'corrupt-data', 'operation-failed']).toContain(outcome);
  });
});

it("passes on the daemon's own error from within a stream", async () => {
  await expect(collect(demultiplex([frame(3, 'Error grabbing logs\n')]))).rejects.toThrow(/^Error grabbing logs$/);
});

it('a tail holds whole lines, of however many entries', () =>
  check(fc.array(fc.integer({ min: 1, max: 9 })), fc.integer({ min: 1, max: 12 }), async (lengths, lines) => {
    const entries = lengths
      .flatMap((length) => [...Array(length - 1).fill('x'), '\n'])
      .map((text) => ({ data: Buffer.from(text) }));
    const count = await entriesInLastLines(lines, (last) => entries.slice(-last));
    expect(count ?? entries.length).toBe(lengths.slice(-lines).reduce((sum, length) => sum + length, 0));
  }));
