import { sleep } from '@podwright/contracts';
import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createLimiter } from './limiter';

function limiterOf(width) {
  const clock = createManualClock();
  const limit = createLimiter(clock, width, 1000);
  /** Resolves to the moment that the call was let in. */
  const call = (ms, signal = new AbortController().signal) =>
    limit(signal, async () => {
      const began = clock.monotonic();
      await sleep(clock, ms);
      return began;
    });
  return { clock, limit, call };
}

it.each([
  ['lets so many run at once, in order of arrival', 2, [100, 300, 100, 100], [0, 0, 100, 200]],
  ['takes the place of a slow call away, once', 1, [1500, 800, 100], [0, 1000, 1800]],
])('%s', async (_, width, durations, beginnings) => {
  const { clock, call } = limiterOf(width);
  const calls = Promise.all(durations.map((ms) => call(ms)));
  await clock.advance(1900);
  expect(await calls).toEqual(beginnings);
  expect(clock.pendingTimers()).toBe(0);
});

it('loses no place to a call that fails or that gives up waiting', async () => {
  const { clock, limit, call } = limiterOf(1);
  const impatient = new AbortController();
  const calls = Promise.allSettled([
    limit(new AbortController().signal, () => Promise.reject('failed')),
    call(100, impatient.signal),
    call(100, AbortSignal.abort('too late')),
    call(100),
  ]);
  impatient.abort('gave up');
  await clock.advance(100);
  expect((await calls).map(({ reason, value }) => reason ?? value)).toEqual(['failed', 'gave up', 'too late', 0]);
});
