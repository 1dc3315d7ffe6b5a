import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { createChanges } from './changes';
import { systemClock as clock } from './clock';

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const { signal } = new AbortController();
const endOf = (wait) => wait.then(() => clock.now());

it('ends each wait at its time or at the next change, and leaves no timer or listener', async () => {
  const changes = createChanges(clock);
  changes.notify();
  const ends = [10, 5000, undefined].map((ms) => endOf(changes.next(signal, ms)));
  clock.after(50, () => changes.notify());
  await vi.advanceTimersByTimeAsync(100);
  expect(await Promise.all(ends)).toEqual([10, 50, 50]);
  expect([vi.getTimerCount(), getEventListeners(signal, 'abort')]).toEqual([0, []]);
});

it('counts a change between the mark and the wait, and none before the mark', async () => {
  const changes = createChanges(clock);
  const before = changes.mark();
  changes.notify();
  const ends = [before, changes.mark()].map((changed) => endOf(changed(signal, 30)));
  await vi.advanceTimersByTimeAsync(100);
  expect(await Promise.all(ends)).toEqual([0, 30]);
});

it('rejects at an abort, also one that has happened', async () => {
  const [changes, life] = [createChanges(clock), new AbortController()];
  const [changed, wait] = [changes.mark(), changes.next(life.signal, 1000)];
  life.abort(new Error('deleted'));
  await expect(wait).rejects.toThrow('deleted');
  await expect(changes.next(life.signal, 1000)).rejects.toThrow('deleted');
  changes.notify();
  await expect(changed(life.signal)).rejects.toThrow('deleted');
  expect(vi.getTimerCount()).toBe(0);
});
