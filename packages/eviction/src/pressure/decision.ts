import type { NodeStats, PodStats } from '@podwright/contracts';
import type { Candidate, Victim } from '../victims';
import type { EvictionPolicy, PressureCondition, Threshold } from './policy';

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
