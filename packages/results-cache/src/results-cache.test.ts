import { Result, silentLog } from '@podwright/contracts';
import { expect, it, vi } from 'vitest';
import { createResultsCache } from './results-cache';

const change = (result, instanceId = 'a', kind = 'readiness') => ({ instanceId, kind, result });

function listen(cache) {
  const seen = [];
  return { seen, cancel: cache.subscribe(({ result }) => void seen.push(result)) };
}

it('keeps results apart by instance and kind', () => {
  const cache = createResultsCache();
  cache.set(change(Result.Success));
  cache.set(change(Result.Unknown, 'a', 'startup'));
  cache.set(change(Result.Failure, 'b'));
  const read = [cache.get('a', 'readiness'), cache.get('a', 'startup'), cache.get('b', 'readiness')];
  expect(read.map(({ result }) => result)).toEqual([0, -1, 1]);
  expect(cache.get('b', 'startup')).toBeUndefined();
});

it('tells every subscriber of a first or changed result, and of no other', () => {
  const cache = createResultsCache();
  const [first, second] = [listen(cache), listen(cache)];
  for (const result of [1, 1, 0, 0, 1]) cache.set(change(result));
  expect(first.seen).toEqual([1, 0, 1]);
  expect(second.seen).toEqual([1, 0, 1]);
});

it('forgets an instance in silence, so that its next result is a first again', () => {
  const cache = createResultsCache();
  const { seen } = listen(cache);
  cache.set(change(0));
  cache.delete('a');
  expect([cache.get('a', 'readiness'), seen]).toEqual([undefined, [0]]);
  cache.set(change(0));
  expect(seen).toEqual([0, 0]);
});

it('lets no subscriber that throws, rejects or hangs hold up another', async () => {
  const warn = vi.fn();
  const cache = createResultsCache({ log: { ...silentLog, warn } });
  const hanging = vi.fn(() => new Promise(() => {}));
  cache.subscribe(hanging);
  cache.subscribe(() => JSON.parse('{'));
  cache.subscribe(() => Promise.reject(new Error('late')));
  const { seen } = listen(cache);
  cache.set(change(1));
  cache.set(change(0));
  expect(seen).toEqual([1, 0]);
  expect(hanging).toHaveBeenCalledTimes(2);
  await vi.waitFor(() => expect(warn).toHaveBeenCalledTimes(4));
});

it('keeps the order when a subscriber sets a result', () => {
  const cache = createResultsCache();
  cache.subscribe(({ result }) => (result === 1 ? cache.set(change(0)) : undefined));
  const { seen } = listen(cache);
  cache.set(change(1));
  expect(seen).toEqual([1, 0]);
});

it('tells a subscriber nothing once it is cancelled, even of a change on its way', () => {
  const cache = createResultsCache();
  cache.subscribe(() => second.cancel());
  const second = listen(cache);
  cache.set(change(1));
  expect(second.seen).toEqual([]);
});
