import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatDuration, formatTimestamp, parseDuration } from './duration';

it.each([
  [0, '0s'],
  [250, '250ms'],
  [999.6, '1s'],
  [1500, '1.5s'],
  [80_000, '1m20s'],
  [300_000, '5m0s'],
  [3_600_000, '1h0m0s'],
])('writes %d ms as Go does: %s', (ms, text) => expect(formatDuration(ms)).toBe(text));

it.each([
  ['0', 0],
  ['.5h', 1_800_000],
  ['1s1m', 61_000],
  ['2000µs', 2],
])('reads %s', (text, ms) => expect(parseDuration(text)).toBe(ms));

it.each(['', '5', 's', '-1s', '1d', '1s ', '1m30', `${'9'.repeat(400)}h`])('refuses a non-duration (%#)', (text) => {
  expect(() => parseDuration(text)).toThrow(expect.objectContaining({ code: 'invalid-argument' }));
});

it('reads back exactly what it writes', () => {
  const property = fc.property(fc.nat(), (ms) => parseDuration(formatDuration(ms)) === ms);
  fc.assert(property, { seed: 1, numRuns: 1000, examples: [[1001], [1005]] });
});

it('writes times in whole seconds, rounded down', () => {
  expect(formatTimestamp(Date.UTC(2030, 0, 1) + 999)).toBe('2030-01-01T00:00:00Z');
});
