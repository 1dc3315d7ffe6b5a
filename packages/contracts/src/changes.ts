import { onAbort, type Clock } from './clock';

/** Wakes those who wait for something that may have changed. */
export interface Changes {
  notify(): void;
  /** Resolves at the next change, or after `ms`. It rejects with the signal's reason if that aborts. */
  next(signal: AbortSignal, ms?: number): Promise<void>;
  /** For a check that takes time: call this before it. What it returns is like `next`, but counts any change since. */
  mark(): (signal: AbortSignal, ms?: number) => Promise<void>;
}

export function createChanges(clock: Clock): Changes {
  const waiting = new Set<() => void>();
  let count = 0;

  async function next(signal: AbortSignal, ms?: number): Promise<void> {
    let wake!: () => void;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const unlisten = onAbort(signal, wake);
    const cancel = ms === undefined ? undefined : clock.after(ms, wake);
    waiting.add(wake);
    await woken;
    waiting.delete(wake);
    unlisten();
    cancel?.();
    signal.throwIfAborted();
  }

  return {
    notify() {
      count++;
      for (const wake of waiting) wake();
    },
    next,
    mark() {
      const marked = count;
      return async (signal, ms) => (count === marked ? next(signal, ms) : signal.throwIfAborted());
    },
  };
}
