import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { linesOf, MAX_LINE_CHARACTERS } from './log-lines';

const SEEDED = { seed: 1, numRuns: 200 };

describe('log lines', () => {
  async function read(pieces) {
    const entries = (async function* () {
      for (const [stream, data] of pieces) yield { stream, timestamp: 't', data: Buffer.from(data) };
    })();
    const lines = [];
    for await (const { line } of linesOf(entries)) lines.push(line);
    return lines;
  }

  it('come out the same wherever the bytes were cut', async () => {
    const line = fc.string({ unit: 'grapheme' });
    const check = async (lines, size) => {
      const bytes = Buffer.from(lines.map((each) => `${each}\n`).join(''));
      const pieces = Array.from({ length: bytes.length }, (_, at) => [
        'stdout',
        bytes.subarray(at * size, (at + 1) * size),
      ]);
      expect(await read(pieces)).toEqual(lines);
    };
    await fc.assert(fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), check), SEEDED);
  });

  it('keep the two streams apart, and a last line with no end', async () => {
    expect(
      await read([
        ['stdout', 'a'],
        ['stderr', 'oops\r\n'],
        ['stdout', 'b\nc'],
      ]),
    ).toEqual(['oops', 'ab', 'c']);
  });

  it('are cut when they never end', async () => {
    const piece = ['stdout', 'x'.repeat(MAX_LINE_CHARACTERS / 2)];
    expect((await read([piece, piece, piece])).map(({ length }) => length)).toEqual([
      MAX_LINE_CHARACTERS,
      MAX_LINE_CHARACTERS / 2,
    ]);
  });
});
