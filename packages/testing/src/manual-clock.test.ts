import { sleep } from '@podwright/contracts';
import { expect, it } from 'vitest';
import { createManualClock } from './manual-clock';

it('fires each timer at its own moment, and those of one moment in the order set', async () => {
  const clock = createManualClock();
  const fired = [];
  for (const [name, ms] of Object.entries({ c: 20, a: 10, b: 10, now: -5, late: 31 })) {
    clock.after(ms, () => fired.push(`${clock.monotonic()} ${name}`));
  }
  expect(fired).toEqual([]);
  await clock.advance(30);
  expect(fired).toEqual(['0 now', '10 a', '10 b', '20 c']);
  expect([clock.monotonic(), clock.pendingTimers()]).toEqual([30, 1]);
});

it('lets the promises that a timer wakes set the next timer', async () => {
  const clock = createManualClock();
  const ended = sleep(clock, 10)
    .then(() => sleep(clock, 10))
    .then(clock.monotonic);
  await clock.advance(100);
  expect(await ended).toBe(20);
});

it('cancels one timer and no other, however often it is asked', async () => {
  const clock = createManualClock();
  const fired = [];
  const cancel = clock.after(10, () => fired.push('cancelled'));
  clock.after(10, () => fired.push('kept'));
  cancel();
  cancel();
  await clock.advance(10);
  expect(fired).toEqual(['kept']);
});

it('moves only the wall clock in a jump', async () => {
  const clock = createManualClock(1000);
  clock.after(50, () => {});
  clock.jump(500);
  await clock.advance(10);
  expect([clock.now(), clock.monotonic(), clock.pendingTimers()]).toEqual([1510, 10, 1]);
});
