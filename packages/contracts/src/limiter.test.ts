import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { sleep, systemClock as clock } from './clock';
import { createLimiter } from './limiter';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function limiterOf(width) {
  const limit = createLimiter(clock, width, 1000);
  /** Resolves to the moment that the call was let in. */
  const call = (ms, signal = new AbortController().signal) =>
    limit(signal, async () => {
      const began = clock.monotonic();
      await sleep(clock, ms);
      return began;
    });
  return { limit, call };
}

it.each([
  ['lets so many run at once, in order of arrival', 2, [100, 300, 100, 100], [0, 0, 100, 200]],
  ['takes the place of a slow call away, once', 1, [1500, 800, 100], [0, 1000, 1800]],
])('%s', async (_, width, durations, beginnings) => {
  const { call } = limiterOf(width);
  const calls = Promise.all(durations.map((ms) => call(ms)));
  await vi.advanceTimersByTimeAsync(1900);
  expect(await calls).toEqual(beginnings);
  expect(vi.getTimerCount()).toBe(0);
});

it('loses no place to a call that fails or that gives up waiting', async () => {
  const { limit, call } = limiterOf(1);
  const impatient = new AbortController();
  const calls = Promise.allSettled([
    limit(new AbortController().signal, () => Promise.reject('failed')),
    call(100, impatient.signal),
    call(100, AbortSignal.abort('too late')),
    call(100),
  ]);
  impatient.abort('gave up');
  await vi.advanceTimersByTimeAsync(100);
  expect((await calls).map(({ reason, value }) => reason ?? value)).toEqual(['failed', 'gave up', 'too late', 0]);
});

it('lets a call keep its place for any time if there is no slowMs', async () => {
  const [limit, second, { signal }] = [createLimiter(clock, 1), vi.fn(), new AbortController()];
  void limit(signal, () => sleep(clock, 3_600_000));
  void limit(signal, second);
  await vi.advanceTimersByTimeAsync(3_599_999);
  expect(second).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(second).toHaveBeenCalledOnce();
});
