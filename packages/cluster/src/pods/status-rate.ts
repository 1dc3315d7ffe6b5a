import type { Clock, Pod, PodStatus } from '@podwright/contracts';
import { containerStatusesOf, hasEnded, isConditionTrue } from '@podwright/pod-model';
import { createTokenBucket } from '../token-bucket';

const LIMIT = { burst: 50, perSecond: 5 };
const LONGEST_WAIT_MS = 10_000;

/** The controller of a readiness gate waits for `ContainersReady`. */
const isReady = (status?: PodStatus): boolean =>
  isConditionTrue(status, 'Ready') || isConditionTrue(status, 'ContainersReady');

/**
 * Whether a status only tells how far a start or a deletion has come. No controller acts on one, and in a burst of pods
 * they would be most of the API server's work. A change of readiness, a crash and a final phase are never such.
 */
export function isIntermediate(known: Pod, wanted: PodStatus): boolean {
  if (isReady(known.status) || isReady(wanted) || hasEnded(wanted)) return false;
  const hasExit = containerStatusesOf(wanted).some(({ state, lastState }) => state.terminated ?? lastState?.terminated);
  return known.metadata.deletionTimestamp !== undefined || !hasExit;
}

/** Each call gives the monotonic time at which one more intermediate status may be sent. */
export function createStatusRate(clock: Clock): () => number {
  const bucket = createTokenBucket(clock, LIMIT);
  return () => {
    const waitMs = Math.min(bucket.waitMs(1), LONGEST_WAIT_MS);
    if (waitMs < LONGEST_WAIT_MS) bucket.take();
    return clock.monotonic() + waitMs;
  };
}
