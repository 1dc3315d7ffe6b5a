import type { Cancel, Clock } from '@podwright/contracts';

/** Timers that share wake-ups. Waking the process costs more than a probe does, so probes that fall due close together run together. */
export interface Ticker {
  readonly clock: Clock;
  /**
   * Calls back at the first tick that is not before `moment`, on the monotonic scale. `spanMs` is the length of the
   * wait that ends there: ticks are a twentieth of it apart, and 50 ms at the most.
   */
  at(moment: number, spanMs: number, callback: () => void): Cancel;
  /** Like `at`, for the end of a period, which matters less than a deadline: among many probes it may skip one tick. */
  atPeriod(moment: number, periodMs: number, callback: () => void): Cancel;
}

interface Tick {
  callbacks: Set<() => void>;
  cancel: Cancel;
}

// Each divides the next, so that fine ticks fall on coarse ones.
const GRAINS_MS = [50, 10, 5];
/** With this many waiting, most ticks are in use. Using every second one saves a full node a tenth of its CPU. */
const COARSE = { minWaiting: 100, minPeriodMs: 1000, grainMs: 100, maxCallbacks: 50 };

const roundUp = (moment: number, grainMs: number): number => Math.ceil(moment / grainMs) * grainMs;

export function createTicker(clock: Clock): Ticker {
  const ticks = new Map<number, Tick>();
  let waiting = 0;

  const arm = (time: number): Cancel => clock.after(time - clock.monotonic(), () => fire(time));

  function fire(time: number): void {
    const tick = ticks.get(time)!;
    // Node's timers count whole milliseconds, and can fire a fraction of one early.
    if (clock.monotonic() < time) {
      tick.cancel = arm(time);
      return;
    }
    ticks.delete(time);
    waiting -= tick.callbacks.size;
    for (const callback of tick.callbacks) callback();
  }

  function add(time: number, callback: () => void): Cancel {
    const tick = ticks.get(time) ?? { callbacks: new Set(), cancel: arm(time) };
    ticks.set(time, tick);
    tick.callbacks.add(callback);
    waiting++;
    return () => {
      if (!tick.callbacks.delete(callback) || ticks.get(time) !== tick) return;
      waiting--;
      if (tick.callbacks.size > 0) return;
      ticks.delete(time);
      tick.cancel();
    };
  }

  function at(moment: number, spanMs: number, callback: () => void): Cancel {
    const grain = GRAINS_MS.find((candidate) => candidate * 20 <= spanMs);
    return add(grain ? roundUp(moment, grain) : moment, callback);
  }

  return {
    clock,
    at,
    atPeriod(moment, periodMs, callback) {
      const coarse = roundUp(moment, COARSE.grainMs);
      const hasRoom = (ticks.get(coarse)?.callbacks.size ?? 0) < COARSE.maxCallbacks;
      const mayWait = waiting >= COARSE.minWaiting && periodMs >= COARSE.minPeriodMs;
      return mayWait && hasRoom ? add(coarse, callback) : at(moment, periodMs, callback);
    },
  };
}
