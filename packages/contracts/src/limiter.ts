import { onAbort, type Clock } from './clock';

export type Limiter = <T>(signal: AbortSignal, work: () => Promise<T>) => Promise<T>;

/** Lets `width` calls run at once, in order of arrival. With `slowMs`, one that takes longer gives up its place. */
export function createLimiter(clock: Clock, width: number, slowMs?: number): Limiter {
  const waiting = new Set<() => void>();
  let running = 0;

  function admit(): void {
    for (const begin of waiting) {
      if (running >= width) return;
      waiting.delete(begin);
      running++;
      begin();
    }
  }

  return async (signal, work) => {
    await new Promise<void>((resolve, reject) => {
      const begin = (): void => {
        unlisten();
        resolve();
      };
      waiting.add(begin);
      const unlisten = onAbort(signal, () => {
        waiting.delete(begin);
        reject(signal.reason as Error);
      });
      admit();
    });
    let isHolding = true;
    const release = (): void => {
      if (isHolding) running--;
      isHolding = false;
      admit();
    };
    const cancel = slowMs === undefined ? undefined : clock.after(slowMs, release);
    try {
      return await work();
    } finally {
      cancel?.();
      release();
    }
  };
}
