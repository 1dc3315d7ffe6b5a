import type { Cancel, Clock } from '@podwright/contracts';

/** How long a worker's steps may take in close succession. Each takes time in proportion to the pod's size. */
const BURST_MS = 20;
/** Beyond that it pauses for this many times as long as it works, for other pods' sake. */
const PAUSE_FACTOR = 3;
const LONGEST_PAUSE_MS = 1000;

export interface StepScheduler {
  /** Has a step run, once for all calls until then. */
  wake: () => void;
  /** Forgets the steps so far. Returns whether one was waiting, which is dropped. */
  reset: () => boolean;
}

/** `step` must not throw. */
export function createStepScheduler(clock: Clock, step: () => void): StepScheduler {
  let isAwake = false;
  /** From then on, the worker has its whole burst again. */
  let budgetFullAt = -Infinity;
  let cancelPause: Cancel | undefined;

  function run(): void {
    isAwake = false;
    cancelPause = undefined;
    const began = clock.monotonic();
    step();
    const ended = clock.monotonic();
    const owedMs = Math.max(0, budgetFullAt - began) + (ended - began) * PAUSE_FACTOR;
    budgetFullAt = ended + Math.min(owedMs, BURST_MS * PAUSE_FACTOR + LONGEST_PAUSE_MS);
  }

  return {
    wake() {
      if (isAwake) return;
      isAwake = true;
      const pauseMs = budgetFullAt - BURST_MS * PAUSE_FACTOR - clock.monotonic();
      if (pauseMs > 0) cancelPause = clock.after(pauseMs, run);
      else queueMicrotask(run);
    },
    reset() {
      budgetFullAt = -Infinity;
      if (!cancelPause) return false;
      cancelPause();
      cancelPause = undefined;
      isAwake = false;
      return true;
    },
  };
}
