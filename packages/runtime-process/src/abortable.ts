import { onAbort } from '@podwright/contracts';

/** Stops waiting when the signal aborts. The work goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlisten = onAbort(signal, () => reject(signal.reason as Error));
    void work.then(resolve, reject).finally(unlisten);
  });
}
