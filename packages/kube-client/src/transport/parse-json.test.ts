import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseJson } from './parse-json';

const { signal } = new AbortController();
const text = fc.string({ unit: fc.constantFrom('"', '\\', ',', '{', '}', '[', ']', ':', ' ', 'é', '1') });
const key = fc.oneof(text, fc.constantFrom('__proto__', 'constructor', '0', '7'));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.integer(), fc.constant(null)),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));

it('gives what JSON.parse does, wherever it cuts', async () => {
  const check = async (given, pieceLength, indent) => {
    const parsed = await parseJson(JSON.stringify(given, null, indent), signal, pieceLength);
    expect(JSON.stringify(parsed)).toBe(JSON.stringify(given));
  };
  await fc.assert(fc.asyncProperty(value, fc.nat(30), fc.nat(1), check), { seed: 1, numRuns: 500 });
});

it('rejects a text that was cut off anywhere', async () => {
  const json = JSON.stringify({ items: [{ data: { a: 'x,y', b: '' } }, [1, 2]], kind: 'List' });
  for (let end = 0; end < json.length; end++) {
    await expect(parseJson(json.slice(0, end), signal, 1)).rejects.toThrow(SyntaxError);
  }
});

it('parses one piece in each turn of the event loop, of however many large maps', async () => {
  const data = Object.fromEntries(Array.from({ length: 50_000 }, (_, index) => [`key${index}`, '']));
  let turns = 0;
  let next = setImmediate(function count() {
    turns++;
    next = setImmediate(count);
  });
  const json = JSON.stringify({ data });
  const parsed = await Promise.all([parseJson(json, signal), parseJson(json, signal)]);
  clearImmediate(next);
  expect(parsed.map((map) => Object.keys(map.data).length)).toEqual([50_000, 50_000]);
  expect(turns).toBeGreaterThanOrEqual((2 * json.length) / 2 ** 16);
});

const listOf = (length) => JSON.stringify(Array(length).fill(0));

it('lets a short text overtake, but not for ever', async () => {
  let isLongParsed = false;
  const long = parseJson(listOf(100), signal, 10).then(() => (isLongParsed = true));
  const overtake = async () => {
    let count = 0;
    for (; !isLongParsed && count < 100; count++) await parseJson(listOf(10), signal, 10);
    return count;
  };
  const [count] = await Promise.all([overtake(), overtake(), long]);
  expect(count).toBeGreaterThan(1);
  expect(count).toBeLessThan(100);
});

it('stops at an abort', async () => {
  const caller = new AbortController();
  const parsing = parseJson(listOf(100), caller.signal, 10);
  caller.abort(new Error('no longer wanted'));
  await expect(parsing).rejects.toThrow('no longer wanted');
});
