import type { Backoff, ObservedPod, Pod, PodFacts, StopCause } from '@podwright/contracts';
import type { PodRecord } from './record';

/** SIGTERM always comes first, and gets this long even when the grace period is spent. */
export const MIN_GRACE_MS = 2000;

export type Observed = Readonly<Pick<ObservedPod, 'sandboxes' | 'instances'>>;
export type ResizeRefusal = NonNullable<NonNullable<PodFacts['resize']>['pending']>;

/** One moment on both scales. */
export interface Moment {
  age: number;
  /** Milliseconds since the epoch. */
  now: number;
}

/** All that a worker knows. Only `apply` makes a new one, and only the record outlives the agent. */
export interface WorkerState {
  /** The pod as its source has it. */
  readonly desired: Pod;
  /** The same, with the resources that the node has allocated to it. This is what runs. */
  readonly pod: Pod;
  /** Counts the changes to `pod`. */
  readonly revision: number;
  readonly record: PodRecord;
  readonly observed: Observed;
  readonly backoff: Backoff;
  /** Set for a pod that may be in the runtime already, until the runtime has been listed. Nothing is planned meanwhile. */
  readonly adopting?: Readonly<{ hasCheckpoint: boolean }>;
  /**
   * Set while the pod is known only from the checkpoint: the containers that were found running. The pod may have been
   * moved to another node meanwhile, so nothing else of it is brought back.
   */
  readonly unconfirmed?: ReadonlySet<string>;
  /** Why running instances should be stopped, by their IDs. */
  readonly stopRequests: ReadonlyMap<string, StopCause>;
  /** Why `desired` has not been allocated its resources. */
  readonly resizeRefusal?: ResizeRefusal;
  /** What has been done by this agent. `prepared` is a revision. `cgroupGrown` is to the record's `peakLimits`. */
  readonly done: Readonly<{
    prepared?: number;
    cgroupGrown?: boolean;
    sandboxesStopped?: boolean;
    released?: boolean;
    removed?: boolean;
  }>;
}
