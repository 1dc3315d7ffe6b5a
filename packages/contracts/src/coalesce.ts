/**
 * Runs `work` once the run before it has settled, and never from within the call. Calls that come while a run is
 * waiting share that run, so each gets the outcome of one that began after it.
 */
export function coalesce<T>(work: () => Promise<T>): () => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  const run = (): Promise<T> => {
    next = undefined;
    return work();
  };
  return () => (last = next ??= last.then(run, run));
}
