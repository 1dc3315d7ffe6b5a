import { setMaxListeners } from 'node:events';
import { PodwrightError } from './errors';

/** Undoes what returned it. Calling it again does nothing. */
export type Cancel = () => void;

export interface Clock {
  /** Milliseconds since the epoch. It may jump either way, so use it for timestamps alone. */
  now(): number;
  /** Milliseconds from an arbitrary origin. It never jumps. */
  monotonic(): number;
  /** Calls back once, `ms` from now on the monotonic scale, and never from within this call. */
  after(ms: number, callback: () => void): Cancel;
}

// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(ms, callback) {
    let timer: NodeJS.Timeout;
    const arm = (left: number): void => {
      timer =
        left > LONGEST_TIMER_MS
          ? setTimeout(arm, LONGEST_TIMER_MS, left - LONGEST_TIMER_MS)
          : setTimeout(callback, Math.max(0, Math.ceil(left)));
    };
    arm(ms);
    return () => clearTimeout(timer);
  },
};

/** Calls back when the signal aborts, or at once if it has. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): Cancel {
  // Any number of waits may share a signal, and Node takes more than ten listeners for a leak.
  if (signal instanceof AbortSignal) setMaxListeners(0, signal);
  if (signal?.aborted) callback();
  else signal?.addEventListener('abort', callback, { once: true });
  return () => signal?.removeEventListener('abort', callback);
}

/** Rejects with the signal's reason if it aborts first. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => {
      unlisten();
      resolve();
    });
    const unlisten = onAbort(signal, () => {
      cancel();
      reject(signal?.reason as Error);
    });
  });
}

/**
 * Runs `work` with a signal that aborts at the deadline or with the caller's. It rejects at that moment even if the
 * work ignores its signal: with a `timeout` error that names `what`, or with the caller's reason.
 */
export async function withDeadline<T>(
  { clock, ms, signal, what }: { clock: Clock; ms: number; signal?: AbortSignal; what: string },
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const inner = new AbortController();
  let giveUp!: (reason: Error) => void;
  const givenUp = new Promise<never>((_, reject) => {
    giveUp = (reason) => {
      reject(reason);
      inner.abort(reason);
    };
  });
  const cancel = clock.after(ms, () =>
    giveUp(new PodwrightError('timeout', `${what} took longer than ${ms / 1000} s`)),
  );
  const unlisten = onAbort(signal, () => giveUp(signal?.reason as Error));
  try {
    return await Promise.race([givenUp, work(inner.signal)]);
  } finally {
    cancel();
    unlisten();
  }
}

/** The wait before trying a passing error again: 50 ms after the first failure, doubling to `maxMs`. */
export function retryDelay(failures: number, maxMs: number): number {
  return Math.min(50 * 2 ** Math.max(0, failures - 1), maxMs);
}
