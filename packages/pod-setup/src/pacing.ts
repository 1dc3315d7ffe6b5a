// The sizes and counts in a pod's spec and objects are its author's choice. These keep them from costing other pods.
import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 5;
const CALLS_AT_ONCE = 8;

/** Await it in each round of a long loop. It yields to the event loop every few milliseconds, and rejects on an abort. */
export function createPacer(signal: AbortSignal): () => Promise<void> {
  let since = performance.now();
  return async () => {
    signal.throwIfAborted();
    if (performance.now() - since < SLICE_MS) return;
    await setImmediate();
    since = performance.now();
  };
}

export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs one piece of work at a time, in order. */
export function createQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => (last = last.then(work, work));
}

/** Like `Promise.all` of a map, with at most eight calls under way. After a rejection it begins no more. */
export async function mapLimited<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  async function drain(): Promise<void> {
    try {
      for (let index = next++; index < items.length; index = next++) results[index] = await work(items[index]!);
    } finally {
      next = items.length;
    }
  }
  await Promise.all(items.slice(0, CALLS_AT_ONCE).map(drain));
  return results;
}
