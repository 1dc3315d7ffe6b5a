import type { Pod } from './wire/pod';

/** What the agent keeps about one pod across its own restarts. Plain JSON, with no Secret's value in it. */
export interface PodCheckpoint {
  source: string;
  pod: Pod;
  /** By owner: a subsystem or a plugin. */
  sections: Record<string, unknown>;
}

/** Calls for one pod do not overlap. */
export interface CheckpointStore {
  /** Every checkpoint that can be trusted. One that cannot is reported and set aside, and does not reject this. */
  load(): Promise<PodCheckpoint[]>;
  /** Atomic: whenever the agent dies, `load` finds this checkpoint or the one before. */
  save(checkpoint: PodCheckpoint): Promise<void>;
  /** Removing one that is gone succeeds. */
  remove(uid: string): Promise<void>;
}

/** One owner's section of each pod's checkpoint. */
export interface PodState<T = unknown> {
  get(uid: string): T | undefined;
  /**
   * `get` shows the value at once. Resolves when it is stored, or when storing has failed and will be tried again.
   * The value goes when the pod does.
   */
  set(uid: string, value: T): Promise<void>;
}
