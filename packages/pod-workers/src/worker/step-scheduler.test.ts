import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createStepScheduler } from './step-scheduler';

function schedulerOf(stepMs) {
  const clock = createManualClock();
  let busyMs = 0;
  const busy = { ...clock, monotonic: () => clock.monotonic() + busyMs };
  const scheduler = createStepScheduler(busy, () => (busyMs += stepMs));
  async function wakeEvery(gapMs, times) {
    for (let count = 0; count < times; count++) {
      scheduler.wake();
      await clock.advance(gapMs);
    }
  }
  return { wakeEvery, steps: () => busyMs / stepMs };
}

it('pauses once quick steps in a row have come to 20 ms', async () => {
  const { wakeEvery, steps } = schedulerOf(4);
  await wakeEvery(0, 100);
  expect(steps()).toBe(6);
});

it('then gives the worker a quarter of the time', async () => {
  const { wakeEvery, steps } = schedulerOf(4);
  await wakeEvery(1, 1200);
  expect(steps()).toBe(6 + 1200 / (3 * 4));
});

it('never holds back a worker that takes less', async () => {
  const { wakeEvery, steps } = schedulerOf(4);
  await wakeEvery(12, 100);
  expect(steps()).toBe(100);
});
