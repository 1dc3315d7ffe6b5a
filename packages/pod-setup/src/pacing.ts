// The sizes and counts in a pod's spec and objects are its author's choice. These keep them from costing other pods.
import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 5;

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
  return (work) => (last = last.then(work, work)) as ReturnType<typeof work>;
}

/** Calls `work`, which must not reject, for each item, with at most `limit` calls under way. */
export async function forEachLimited<T>(items: T[], limit: number, work: (item: T) => Promise<void>): Promise<void> {
  const remaining = items.values();
  const drain = async (): Promise<void> => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(items.slice(0, limit).map(drain));
}
