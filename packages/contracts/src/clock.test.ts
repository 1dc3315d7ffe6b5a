import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { onAbort, retryDelay, sleep, systemClock as clock, withDeadline } from './clock';

let controller;
beforeEach(() => {
  vi.useFakeTimers();
  controller = new AbortController();
});
afterEach(() => {
  const left = [vi.getTimerCount(), getEventListeners(controller.signal, 'abort').length];
  vi.useRealTimers();
  expect(left, 'timers and listeners left').toEqual([0, 0]);
});

describe('the system clock', () => {
  it.each([0.5, 2 ** 32])('calls back after %d ms, and not before', (ms) => {
    const callback = vi.fn();
    clock.after(ms, callback);
    vi.advanceTimersByTime(Math.ceil(ms) - 1);
    expect(callback).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(callback).toHaveBeenCalledOnce();
  });

  it('can cancel a wait that has no end', () => {
    const callback = vi.fn();
    const cancel = clock.after(Infinity, callback);
    vi.advanceTimersByTime(2 ** 33);
    cancel();
    expect(callback).not.toHaveBeenCalled();
  });
});

it('tells of an abort that has happened or happens, unless cancelled', () => {
  const heard = [];
  onAbort(controller.signal, () => heard.push('before'));
  onAbort(controller.signal, () => heard.push('cancelled'))();
  controller.abort();
  onAbort(controller.signal, () => heard.push('after'));
  expect(heard).toEqual(['before', 'after']);
});

it('sleeps to the end, or until the abort', async () => {
  const sleeps = [sleep(clock, 10, controller.signal), sleep(clock, 20, controller.signal)];
  vi.advanceTimersByTime(10);
  controller.abort('enough');
  const ends = await Promise.allSettled([...sleeps, sleep(clock, 10, controller.signal)]);
  expect(ends.map(({ reason }) => reason)).toEqual([undefined, 'enough', 'enough']);
});

describe('a deadline', () => {
  const within = (work) => withDeadline({ clock, ms: 1500, signal: controller.signal, what: 'the call' }, work);

  it('passes on what the work gives or throws', async () => {
    expect(await within(() => 7)).toBe(7);
    await expect(within(() => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  });

  it.each([
    [() => vi.advanceTimersByTime(1500), { code: 'timeout', message: 'the call took longer than 1.5 s' }],
    [() => controller.abort(new Error('enough')), { message: 'enough' }],
  ])('aborts the work and rejects, though the work takes no notice (%#)', async (end, error) => {
    let inner;
    const call = within((signal) => new Promise(() => (inner = signal)));
    end();
    await expect(call).rejects.toMatchObject(error);
    expect(inner.reason).toMatchObject(error);
  });

  it('begins nothing for a caller that has given up', async () => {
    const work = vi.fn();
    controller.abort('enough');
    await expect(within(work)).rejects.toBe('enough');
    expect(work).not.toHaveBeenCalled();
  });
});

it('retries after 50 ms, doubling to the cap', () => {
  expect([1, 2, 3, 6, 5000].map((failures) => retryDelay(failures, 1000))).toEqual([50, 100, 200, 1000, 1000]);
});

it('lets any number of waits share a signal without a warning', () => {
  const warn = vi.spyOn(process, 'emitWarning');
  const controller = new AbortController();
  let calls = 0;
  for (let count = 0; count < 100; count++) onAbort(controller.signal, () => calls++);
  controller.abort();
  expect([calls, warn.mock.calls]).toEqual([100, []]);
});
