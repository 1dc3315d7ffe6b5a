import { Result, type Cancel, type ProbeResult } from '@podwright/contracts';
import { startLoop } from '../scheduling/loop';
import { createTally } from '../scheduling/probing';
import { ticker, type Prepared } from './prepare';

export interface FollowOptions {
  /** Try more often during the first period, until an attempt passes. */
  warmUp?: boolean;
  /** Whether the target is wanted down. Being down then takes the success threshold. */
  reverse?: boolean;
}

/** Probes one target until cancelled. `up` is given while a run of like results is as long as its threshold. */
export function follow(
  { settings, check, warmGapMs }: Prepared,
  { warmUp, reverse }: FollowOptions,
  onAttempt: (result: ProbeResult, up: boolean | undefined) => void,
): Cancel {
  const { periodMs, initialDelayMs, successThreshold } = settings;
  const firstAt = ticker.clock.monotonic() + initialDelayMs;
  const warmUntil = warmUp && !reverse ? firstAt + periodMs : -Infinity;
  const tally = createTally(reverse ? { ...settings, failureThreshold: successThreshold } : settings);
  return startLoop(ticker, check, { firstAt, periodMs, warmUntil, warmGapMs }, (result, counted) => {
    const verdict = counted ? tally(result) : undefined;
    onAttempt(result, verdict && verdict.result === Result.Success);
  });
}
