import { createManualClock } from '@podwright/testing';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { collect } from '../daemon.test-kit';
import { followLog } from './follow';

const check = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 1 });
const entryAt = (time, text, stream = 'stdout') => ({
  stream,
  timestamp: new Date(time).toISOString(),
  data: Buffer.from(text),
});

/** Lines of one or more pieces, from `start` on. */
const logOf = (lines, start) =>
  lines.flatMap(([stream, pieces], line) =>
    Array.from({ length: pieces }, (_, piece) => entryAt(start + line, piece === pieces - 1 ? '\n' : 'x', stream)),
  );
const lines = fc.array(fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.integer({ min: 1, max: 3 })));

/** A daemon that holds `log`. Its first followed read gives `followed`, and any later read is right. */
function follow(log, followed, options) {
  const reads = [];
  function read(request) {
    if (reads.push(request) === 1) return followed;
    return log.slice(-(request.tail ?? Infinity)).filter(({ timestamp }) => timestamp >= (request.since ?? ''));
  }
  return { reads, entries: collect(followLog({ read, clock: createManualClock(), repeatsFiles: true, ...options })) };
}

it('gives the whole log and nothing twice, wherever Docker cuts it off', () =>
  check(lines, fc.nat(12), async (drawn, cut) => {
    const log = logOf(drawn, 0);
    expect(await follow(log, log.slice(0, cut)).entries).toEqual(log);
  }));

it('leaves out a file that the daemon sends twice', () =>
  check(lines, fc.nat(10), fc.nat(5), async (drawn, from, length) => {
    const clock = createManualClock();
    const log = logOf(drawn, clock.now());
    const upTo = (line) => logOf(drawn.slice(0, line), 0).length;
    async function* followed() {
      await clock.advance(20);
      yield* log.slice(0, upTo(from + length));
      yield* log.slice(upTo(from));
    }
    expect(await follow(log, followed(), { clock, rotatesAtBytes: 10e6 }).entries).toEqual(log);
  }));

it.each([3, 500])('asks again for %i lines that the daemon skipped while it was behind', async (skipped) => {
  const clock = createManualClock();
  const log = Array.from({ length: skipped + 4 }, (_, line) => entryAt(clock.now() + line * 100, `${line}\n`));
  async function* followed() {
    await clock.advance(log.length * 100);
    yield* [...log.slice(0, 2), ...log.slice(-2)];
  }
  expect(await follow(log, followed(), { clock, rotatesAtBytes: 10e6 }).entries).toEqual(log);
});

it('keeps one request while it is not behind, and keeps the lines after the clock is set back', async () => {
  let now = 10_000;
  const log = [9000, 8000, 10_000, 11_000, 12_000, 11_500].map((time) => entryAt(time, `${time}\n`));
  function* followed() {
    for (const entry of log) {
      now = Math.max(10_000, Date.parse(entry.timestamp));
      yield entry;
    }
  }
  const { reads, entries } = follow([], followed(), { clock: { now: () => now }, rotatesAtBytes: 10e6 });
  expect(await entries).toEqual(log);
  expect(reads.filter((request) => request.follow)).toHaveLength(1);
});
