import { expect, it, vi } from 'vitest';
import { createPacer, mapLimited } from './pacing';

it('lets the event loop turn during a long loop, and stops the loop at an abort', async () => {
  const controller = new AbortController();
  const pace = createPacer(controller.signal);
  setImmediate(() => controller.abort(new Error('enough')));
  await expect(async () => {
    for (;;) await pace();
  }).rejects.toThrow('enough');
});

it('maps in order, eight at a time, and begins no more after a failure', async () => {
  const numbers = [...Array(100).keys()];
  expect(await mapLimited(numbers, async (n) => n * 2)).toEqual(numbers.map((n) => n * 2));
  const failing = vi.fn(() => Promise.reject(new Error('no')));
  await expect(mapLimited(numbers, failing)).rejects.toThrow('no');
  expect(failing).toHaveBeenCalledTimes(8);
});
