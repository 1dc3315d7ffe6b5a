import type { Cancel, ProbeResult } from '@podwright/contracts';
import { hasPassed, startAttempt, type Check, type ProberDeps } from './attempt';

/** When a check runs. Moments are on the clock's monotonic scale. */
export interface Schedule {
  firstAt: number;
  periodMs: number;
  /** Moves every attempt after the first by this much. */
  shiftMs?: number;
  /** Until this moment or the first success, attempts follow closely on each other, and count only if they pass. */
  warmUntil: number;
  /** The shortest pause between warm-up attempts. */
  warmGapMs: number;
}

export const WARM_GAP_MS = 50;
const TRIES_ON_ERROR = 3;

/** Runs a check again and again, one attempt at a time, until cancelled. `onResult` may cancel it. */
export function startLoop(
  deps: ProberDeps,
  check: Check,
  { firstAt, periodMs, shiftMs = 0, warmUntil, warmGapMs }: Schedule,
  onResult: (result: ProbeResult, counted: boolean) => void,
): Cancel {
  const { ticker } = deps;
  const { clock } = ticker;
  let due = firstAt;
  let warming = due < warmUntil;
  let tries = 0;
  let stopped = false;
  let cancelStep = wait();

  // Someone is waiting for a warm-up attempt, so it does not wait for a shared tick.
  function wait(): Cancel {
    return ticker.atPeriod(due, warming ? 0 : periodMs, attempt);
  }

  function attempt(): void {
    tries += 1;
    cancelStep = startAttempt(deps, check, conclude);
    // A handler can stop its own probe before it first yields.
    if (stopped) cancelStep();
  }

  function conclude(result: ProbeResult): void {
    if (result.status === 'error' && !warming && tries < TRIES_ON_ERROR) return attempt();
    const passed = hasPassed(result);
    const counted = passed || !warming;
    const now = clock.monotonic();
    if (counted) {
      // From when it was due and not from now, so that the rate holds. Periods that a slow attempt outlasted are dropped.
      due += periodMs * Math.max(1, Math.floor((now - due) / periodMs)) + shiftMs;
      shiftMs = 0;
    } else {
      due = Math.min(now + Math.max(warmGapMs, (now - firstAt) / 4), warmUntil);
    }
    warming = !counted && due < warmUntil;
    tries = 0;
    cancelStep = wait();
    onResult(result, counted);
  }

  return () => {
    stopped = true;
    cancelStep();
  };
}
