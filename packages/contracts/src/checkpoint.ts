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
  /** What plugins keep about the node, by owner. Without these two, that is forgotten when the agent stops. */
  loadNodeState?(): Promise<Record<string, unknown>>;
  /** Atomic. Calls do not overlap. */
  saveNodeState?(sections: Record<string, unknown>): Promise<void>;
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

/** A plugin's section of each pod's checkpoint. Setting `undefined` removes the value. */
export interface PluginState<T = unknown> extends PodState<T> {
  /** The pods that have a value, restored ones included. Count reservations from these. */
  uids(): string[];
}

/** A plugin's state that outlives pods. Plain JSON. */
export interface NodeState<T = unknown> {
  get(): T | undefined;
  /** `get` shows the value at once. Resolves when it is stored, or when storing has failed and will be tried again. */
  set(value: T): Promise<void>;
}

/** Pods' checkpoints, as pod workers see them. */
export interface Checkpointer {
  /** The pods that an earlier agent left. */
  readonly restored: readonly Pick<PodCheckpoint, 'source' | 'pod'>[];
  /** Begins the pod's checkpoint, or updates the pod in it. Sections can be set only in between this and `drop`. */
  keep(source: string, pod: Pod): void;
  drop(uid: string): Promise<void>;
  section<T>(owner: string): PodState<T>;
}
