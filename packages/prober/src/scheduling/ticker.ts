import type { Cancel, Clock } from '@podwright/contracts';

/** Timers that share wake-ups. Waking the process costs more than a probe does, so probes that fall due close together run together. */
export interface Ticker {
  readonly clock: Clock;
  /**
   * Calls back at the first tick that is not before `moment`, on the monotonic scale. `spanMs` is the length of the
   * wait that ends there: ticks are a twentieth of it apart, and 50 ms at the most.
   */
  at(moment: number, spanMs: number, callback: () => void): Cancel;
}

interface Tick {
  callbacks: Set<() => void>;
  cancel: Cancel;
}

// Each divides the next, so that fine ticks fall on coarse ones.
const GRAINS_MS = [50, 10, 5];

export function createTicker(clock: Clock): Ticker {
  const ticks = new Map<number, Tick>();

  const arm = (time: number): Cancel => clock.after(time - clock.monotonic(), () => fire(time));

  function fire(time: number): void {
    const tick = ticks.get(time)!;
    // Node's timers count whole milliseconds, and can fire a fraction of one early.
    if (clock.monotonic() < time) {
      tick.cancel = arm(time);
      return;
    }
    ticks.delete(time);
    for (const callback of tick.callbacks) callback();
  }

  return {
    clock,
    at(moment, spanMs, callback) {
      const grain = GRAINS_MS.find((candidate) => candidate * 20 <= spanMs);
      const time = grain ? Math.ceil(moment / grain) * grain : moment;
      const tick = ticks.get(time) ?? { callbacks: new Set(), cancel: arm(time) };
      ticks.set(time, tick);
      tick.callbacks.add(callback);
      return () => {
        if (!tick.callbacks.delete(callback) || tick.callbacks.size > 0 || ticks.get(time) !== tick) return;
        ticks.delete(time);
        tick.cancel();
      };
    },
  };
}
