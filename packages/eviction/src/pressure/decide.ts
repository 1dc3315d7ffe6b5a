import type { NodeStats, PodStats } from '@podwright/contracts';
import { ifFresh, MAX_AGE_MS } from '../figures';
import type { Candidate, Victim } from '../victims';
import type { EvictionPolicy, PressureCondition, Threshold } from './policy';
import { chooseVictim } from './ranking';

export interface EvictionInput {
  policy: EvictionPolicy;
  /** A `Summary`, or any part of one. */
  summary: { node: Partial<NodeStats>; pods?: PodStats[] };
  /** Those that are not finished. */
  pods?: Candidate[];
  /** Whether images and writable layers are on another file system than volumes and logs. */
  isImageFsSeparate?: boolean;
  /** Milliseconds since the epoch, to tell which figures are stale. */
  now: number;
  /** The scale that grace and transition periods run on. Defaults to `now`. */
  monotonic?: number;
  /** The decision before this one. */
  previous?: EvictionDecision;
}

export interface MetThreshold {
  threshold: Threshold;
  level: number;
  available: number;
  /** How long ago its grace period ran out. It is negative until then. */
  overdueMs: number;
}

export interface EvictionDecision {
  /** Those that are true. */
  conditions: PressureCondition[];
  /** The threshold to act on. */
  due?: MetThreshold;
  /** The one pod to evict for it. */
  victim?: Victim;
  /** How many more bytes of memory may be used before another threshold is met. */
  memoryMarginBytes: number;
  /** Since when each threshold has been met, by its name. */
  metSince: Record<string, number>;
  /** When each condition last had a cause. */
  lastCausedAt: Partial<Record<PressureCondition, number>>;
}

/** Which conditions hold, and which pod is to go. It is pure. A signal that is missing or stale meets no threshold. */
export function decideEviction(input: EvictionInput): EvictionDecision {
  const { policy, summary, now, monotonic = now, previous } = input;
  const met: MetThreshold[] = [];
  const metSince: EvictionDecision['metSince'] = {};
  const lastCausedAt = { ...previous?.lastCausedAt };
  let memoryMarginBytes = Infinity;

  for (const threshold of policy.thresholds) {
    const reading = ifFresh(threshold.read(summary.node), now, MAX_AGE_MS);
    if (!reading) continue;
    const { available, capacity } = reading;
    const level = threshold.level(capacity);
    const since = previous?.metSince[threshold.name];
    if (available < level + (since === undefined ? 0 : threshold.minimumReclaim(capacity))) {
      metSince[threshold.name] = since ?? monotonic;
      lastCausedAt[threshold.condition] = monotonic;
      met.push({ threshold, level, available, overdueMs: monotonic - (since ?? monotonic) - threshold.gracePeriodMs });
    } else if (threshold.resource === 'memory') memoryMarginBytes = Math.min(memoryMarginBytes, available - level);
  }

  const conditions = (Object.keys(lastCausedAt) as PressureCondition[]).filter(
    (condition) =>
      met.some(({ threshold }) => threshold.condition === condition) ||
      monotonic - lastCausedAt[condition]! < policy.transitionPeriodMs,
  );
  const decision = { conditions, memoryMarginBytes, metSince, lastCausedAt };
  const overdue = met.filter(({ overdueMs }) => overdueMs >= 0);
  // A threshold that no pod can relieve must not hide the next.
  for (const due of overdue) {
    const victim = chooseVictim(due, input);
    if (victim) return { ...decision, due, victim };
  }
  return { ...decision, due: overdue[0] };
}
