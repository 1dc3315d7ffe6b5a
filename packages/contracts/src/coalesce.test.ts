import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { sleep, systemClock as clock } from './clock';
import { coalesce } from './coalesce';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

it('shares the run that is waiting, and never one that has begun', async () => {
  const work = vi.fn(async () => {
    const beganAt = clock.now();
    await sleep(clock, 100);
    return beganAt;
  });
  const run = coalesce(work);
  const calls = [run(), run()];
  await vi.advanceTimersByTimeAsync(10);
  calls.push(run(), run());
  await vi.advanceTimersByTimeAsync(1000);
  expect(await Promise.all(calls)).toEqual([0, 0, 100, 100]);
  expect(work).toHaveBeenCalledTimes(2);
});

it('gives a failure to the calls of that run alone', async () => {
  const run = coalesce(vi.fn().mockRejectedValueOnce(new Error('no disk')).mockResolvedValue('done'));
  await expect(run()).rejects.toThrow('no disk');
  expect(await run()).toBe('done');
});
