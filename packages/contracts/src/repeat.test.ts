import { expect, it, onTestFinished, vi } from 'vitest';
import { systemClock as clock } from './clock';
import { silentLog } from './log';
import { repeat } from './repeat';

it('waits for the period or for what a round asks, logs one that fails, and ends at an abort', async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const [life, log, times] = [new AbortController(), { ...silentLog, warn: vi.fn() }, []];
  const rounds = [async () => {}, async () => 7, () => Promise.reject(new Error('no disk')), async () => life.abort()];
  const ended = repeat(
    { clock, log, signal: life.signal },
    { what: 'Sweeping', firstMs: 1, periodMs: 100, retryMs: 30 },
    () => {
      times.push(Date.now());
      return rounds.shift()();
    },
  );
  await vi.advanceTimersByTimeAsync(1000);
  await ended;
  expect(times).toEqual([1, 101, 108, 138]);
  expect(log.warn.mock.calls).toEqual([['Sweeping failed: no disk']]);
});
