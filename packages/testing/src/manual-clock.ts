import type { Clock } from '@podwright/contracts';

/** A clock that moves only when told to. */
export interface ManualClock extends Clock {
  /** Moves time on. Each timer fires at its own moment, and the promises that it wakes run before the next one. */
  advance(ms: number): Promise<void>;
  /** Sets the wall clock forward or back, as an operator or NTP might. Timers do not notice. */
  jump(ms: number): void;
  pendingTimers(): number;
}

interface Timer {
  at: number;
  callback: () => void;
}

export const seconds = (count: number): number => count * 1000;

const settle = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export function createManualClock(startAt: number = Date.UTC(2030, 0, 1)): ManualClock {
  let elapsed = 0;
  let origin = startAt;
  // Latest first, so that the next to fire is popped.
  const timers: Timer[] = [];

  return {
    now: () => origin + elapsed,
    monotonic: () => elapsed,
    after(ms, callback) {
      const timer = { at: elapsed + Math.max(0, ms), callback };
      timers.splice(timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
      return () => {
        const index = timers.lastIndexOf(timer);
        if (index !== -1) timers.splice(index, 1);
      };
    },
    async advance(ms) {
      const end = elapsed + ms;
      await settle();
      while ((timers.at(-1)?.at ?? Infinity) <= end) {
        const timer = timers.pop()!;
        elapsed = timer.at;
        timer.callback();
        await settle();
      }
      elapsed = end;
    },
    jump(ms) {
      origin += ms;
    },
    pendingTimers: () => timers.length,
  };
}
