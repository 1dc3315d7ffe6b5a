import type { Backoff, ContainerFacts, Pod, StopCause } from '@podwright/contracts';
import type { Observed } from '../record/absorb';
import type { PodRecord } from '../record/record';
import type { Action } from './action';

/** Why an action has not got through yet, as a waiting container shows it. */
export type Holdup = NonNullable<ContainerFacts['waiting']>;

/** All that a worker knows. Only the record outlives the agent. */
export interface WorkerState {
  /** With the resources that it was admitted with. */
  pod: Pod;
  /** Counts the changes to `pod`. */
  revision: number;
  record: PodRecord;
  observed: Observed;
  backoff: Backoff;
  /** Why running instances should be stopped, by their IDs. */
  verdicts: Map<string, StopCause>;
  /**
   * Set while the pod is known only from the checkpoint: the containers that were found running. The pod may have been
   * moved to another node meanwhile, so nothing else of it is brought back.
   */
  unconfirmed?: Set<string>;
  /** Its source has taken it away. */
  dismissed: boolean;
  /** What has been done by this agent. `prepared` is a revision. */
  done: { prepared?: number; sandboxesStopped?: boolean; released?: boolean; removed?: boolean };
}

export interface Situation extends Readonly<WorkerState> {
  readonly age: number;
  /** Actions that have begun and whose effect `observed` may not show yet, and those that keep failing. */
  readonly underWay: readonly { action: Action; holdup?: Holdup }[];
}
