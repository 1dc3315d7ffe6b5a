import { Result, type Cancel, type ProbeResult } from '@podwright/contracts';
import { startLoop } from '../scheduling/loop';
import { createThresholds } from '../scheduling/probing';
import { deps, type Prepared } from './prepare';

export interface FollowOptions {
  /** Try more often during the first period, until an attempt passes. */
  warmUp?: boolean;
  /** Whether the target is wanted down. Being down then takes the success threshold. */
  reverse?: boolean;
  /** Where in the period its attempts fall, from 0 to 1. */
  phase?: number;
}

/** However long the period, first attempts are spread over no more than this, so that health is known soon. */
const FIRST_SPREAD_MS = 1000;

/** Probes one target until cancelled. `up` is given while a run of like results is as long as its threshold. */
export function follow(
  { settings, check, warmGapMs }: Prepared,
  { warmUp, reverse, phase = 0 }: FollowOptions,
  onAttempt: (result: ProbeResult, up: boolean | undefined) => void,
): Cancel {
  const { periodMs, initialDelayMs, successThreshold } = settings;
  const spreadMs = Math.min(periodMs, FIRST_SPREAD_MS);
  const firstAt = deps.ticker.clock.monotonic() + initialDelayMs + phase * spreadMs;
  // The second attempt moves to its phase by the shorter way.
  const offsetMs = phase * (periodMs - spreadMs);
  const shiftMs = offsetMs > periodMs / 2 ? offsetMs - periodMs : offsetMs;
  const warmUntil = warmUp && !reverse ? firstAt + periodMs : -Infinity;
  const applyThresholds = createThresholds(reverse ? { ...settings, failureThreshold: successThreshold } : settings);
  return startLoop(deps, check, { firstAt, periodMs, shiftMs, warmUntil, warmGapMs }, (result, counted) => {
    const verdict = counted ? applyThresholds(result) : undefined;
    onAttempt(result, verdict && verdict.result === Result.Success);
  });
}
