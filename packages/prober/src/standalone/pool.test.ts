import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { monitorPool } from '../index';
import { BACKLOG } from './monitor';

const advance = (ms) => vi.advanceTimersByTimeAsync(ms);
let stop;

beforeEach(() => {
  vi.useFakeTimers();
  stop = new AbortController();
});

afterEach(() => {
  stop.abort();
  const left = vi.getTimerCount();
  vi.useRealTimers();
  expect(left).toBe(0);
});

const poolOf = (probe) => monitorPool({ probe, signal: stop.signal });

function read(pool) {
  const seen = [];
  const done = (async () => {
    for await (const { name, health, result } of pool) seen.push(`${name} ${health} ${result.status}`);
  })();
  return { seen, done };
}

it('yields each change at its threshold, for a target that was dead from the start too', async () => {
  const pool = poolOf({ periodSeconds: 1, failureThreshold: 2 });
  const { seen, done } = read(pool);
  let up = true;
  pool.add('a', () => up);
  pool.add('dead', () => false);
  await advance(900);
  expect([pool.healthy(), pool.health('dead'), pool.health('none')]).toEqual([['a'], 'unknown', undefined]);
  up = false;
  await advance(5000);
  expect(seen).toEqual(['a healthy success', 'dead unhealthy failure', 'a unhealthy failure']);
  expect(pool.healthy()).toEqual([]);
  stop.abort();
  await done;
});

it.each([1, 10])('spreads probes over a period of %d s, and makes the first ones within a second', async (seconds) => {
  const pool = poolOf({ periodSeconds: seconds });
  const tenths = Array(10).fill(0);
  const note = () => ++tenths[Math.floor(performance.now() / (seconds * 100)) % 10];
  for (let index = 0; index < 200; index += 1) pool.add(`${index}`, note);
  await advance(1000);
  expect(pool.healthy()).toHaveLength(200);
  await advance(seconds * 2000);
  tenths.fill(0);
  await advance(seconds * 1000);
  for (const count of tenths) expect(Math.abs(count - 20)).toBeLessThanOrEqual(3);
});

it('forgets a target that is removed or replaced, with its unread changes', async () => {
  const pool = poolOf();
  const check = vi.fn(() => true);
  for (const name of ['a', 'b']) pool.add(name, check);
  await advance(1000);
  expect([pool.remove('a'), pool.remove('a')]).toEqual([true, false]);
  pool.add('b', () => false);
  check.mockClear();
  const { seen } = read(pool);
  await advance(1000);
  expect([seen, check.mock.calls]).toEqual([['b unhealthy failure'], []]);
});

it("bounds a flapping target's unread changes, and loses no other's", async () => {
  const pool = poolOf({ failureThreshold: 1 });
  let up = false;
  pool.add('steady', () => true);
  pool.add('flapping', () => (up = !up));
  await advance(100_000);
  const { seen } = read(pool);
  await advance(0);
  expect(seen.length).toBeLessThanOrEqual(BACKLOG + 1);
  expect([seen[0], seen.at(-1).split(' ')[1]]).toEqual(['steady healthy success', pool.health('flapping')]);
});

it("lets a target's own times win, and ends at a break", async () => {
  const test = vi.fn(async () => ({ status: 'success' }));
  const pool = monitorPool({ probe: { periodMilliseconds: 10 }, handlers: { test } });
  pool.add('a', { handler: { name: 'test' }, periodSeconds: 1 });
  await advance(2500);
  expect(test).toHaveBeenCalledTimes(3);
  for await (const change of pool) if (change) break;
  pool.add('b', () => true);
});

it('throws at once for a malformed option or target', () => {
  expect(() => poolOf({ period: 1 })).toThrow('options.probe.period: unknown field');
  expect(() => poolOf().add('a', 'nonsense')).toThrow('must begin with');
});
