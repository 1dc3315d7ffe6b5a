import { onAbort, type Cancel, type Clock } from '@podwright/contracts';

/** Wakes those who wait for something that may have changed. */
export interface Changes {
  notify(): void;
  /**
   * Call this before looking, and what it returns afterwards, so that a change in between is not missed. That resolves
   * at the first change since, or after `ms`, and rejects when the signal aborts.
   */
  mark(): (signal: AbortSignal, ms?: number) => Promise<void>;
}

export function createChanges(clock: Clock): Changes {
  const waiting = new Set<() => void>();
  let count = 0;
  return {
    notify() {
      count++;
      for (const wake of [...waiting]) wake();
    },
    mark() {
      const marked = count;
      return async (signal, ms) => {
        if (count === marked && !signal.aborted) {
          let wake!: () => void;
          const woken = new Promise<void>((resolve) => (wake = resolve));
          const cancels: (Cancel | undefined)[] = [
            onAbort(signal, wake),
            ms === undefined ? undefined : clock.after(ms, wake),
          ];
          waiting.add(wake);
          await woken;
          waiting.delete(wake);
          for (const cancel of cancels) cancel?.();
        }
        signal.throwIfAborted();
      };
    },
  };
}
