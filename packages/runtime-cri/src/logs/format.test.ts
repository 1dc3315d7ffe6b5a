import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../fake-daemon.test-kit';
import { createLogParser, MAX_RECORD_BYTES } from './format';
import { openLogFile } from './log-file';

const TIME = '2030-01-01T00:00:00.123456789+01:00';
const record = fc.record({
  stream: fc.constantFrom('stdout', 'stderr'),
  tag: fc.constantFrom('F', 'P'),
  text: fc
    .uint8Array({ minLength: 1 })
    .map((bytes) => Buffer.from(bytes.map((byte) => (byte === 10 ? 32 : byte))).toString('latin1')),
});
const fileOf = (records) =>
  Buffer.from(records.map((r) => `${TIME} ${r.stream} ${r.tag} ${r.text}\n`).join(''), 'latin1');
const writtenBy = ({ tag, text }) => (tag === 'F' ? `${text}\n` : text);
const textOf = (entries) => entries.map(({ data }) => data.toString('latin1')).join('');

function parseInPieces(bytes, size) {
  const parse = createLogParser();
  const entries = [];
  for (let start = 0; start < bytes.length; start += size) entries.push(...parse(bytes.subarray(start, start + size)));
  return entries;
}

it('gives back the bytes as written, however the file is cut', () => {
  const property = fc.property(fc.array(record), fc.integer({ min: 1, max: 200 }), (records, size) => {
    const read = parseInPieces(fileOf(records), size).map((entry) => [entry.timestamp, entry.stream, textOf([entry])]);
    expect(read).toEqual(records.map((each) => [TIME, each.stream, writtenBy(each)]));
  });
  fc.assert(property, { seed: 1 });
});

it('loses no record after a malformed one', () => {
  const rubbish = fc.oneof(
    fc.uint8Array().map(Buffer.from),
    fc.json().map(Buffer.from),
    fc.nat(43).map((n) => Buffer.from(`${TIME} stdout F`.slice(0, n))),
  );
  const property = fc.property(rubbish, record, (bytes, good) => {
    expect(textOf(parseInPieces(Buffer.concat([bytes, Buffer.from('\n'), fileOf([good])]), 7))).toBe(writtenBy(good));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it.each([-46, -45, -44, 0, MAX_RECORD_BYTES])(
  'hands on a record of the limit and %i bytes in bounded pieces',
  (extra) => {
    const records = ['P', 'F'].map((tag) => ({ stream: 'stdout', tag, text: 'x'.repeat(MAX_RECORD_BYTES + extra) }));
    const entries = parseInPieces(fileOf(records), 50_000);
    expect(textOf(entries)).toBe(records.map(writtenBy).join(''));
    expect(Math.max(...entries.map(({ data }) => data.length))).toBeLessThanOrEqual(MAX_RECORD_BYTES);
  },
);

it("reads an empty line, tags that it does not know, and Docker's records", () => {
  const file = `${TIME} stdout F \n${TIME} stdout P:new a\n{"log":"b\\n","stream":"stderr","time":"${TIME}"}\n`;
  expect(textOf(parseInPieces(Buffer.from(file), 1000))).toBe('\nab\n');
});

it('begins at the last whole lines, whatever the blocks that it reads', async () => {
  const path = `${temporaryFolder()}/0.log`;
  const sized = fc
    .tuple(record, fc.constantFrom(0, 0, 16_384, 65_450))
    .map(([r, n]) => ({ ...r, text: r.text + 'x'.repeat(n) }));
  const property = fc.asyncProperty(fc.array(sized), fc.nat(6), fc.boolean(), async (records, tail, isMidWrite) => {
    writeFileSync(path, Buffer.concat([fileOf(records), Buffer.from(isMidWrite ? `${TIME} stdout F unfini` : '')]));
    const file = await openLogFile(path, tail);
    const entries = [];
    for await (const entry of file.drain()) entries.push(entry);
    await file.close();
    const lines = records
      .map(writtenBy)
      .join('')
      .split(/(?<=\n)/);
    expect(textOf(entries)).toBe(lines.slice(Math.max(0, lines.length - tail)).join(''));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
