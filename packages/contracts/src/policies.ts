import type { Pod } from './wire/pod';

export interface Rejection {
  reason: string;
  /** Without the `Pod was rejected: ` that the status puts before it. */
  message: string;
  /** How much of each resource is missing, in the units of `amountOf`, if nothing else keeps the pod out. */
  shortfall?: Record<string, number>;
}

/** Why the node ends a pod. It becomes the reason and message of the pod's `Failed` status. */
export interface Eviction {
  reason: string;
  message: string;
  /** Sets the `DisruptionTarget` condition, which tells controllers that the pod was not at fault. */
  disruptionTarget?: boolean;
  /** Caps the pod's own grace period. */
  graceSeconds?: number;
}

export interface ReadinessVerdict {
  ready: boolean;
  /** Why not, for the `Ready` condition. */
  reason?: string;
  message?: string;
  /** Also publishes `ContainersReady` and each container's `ready` as false. */
  withdrawn?: boolean;
}

export interface ReadinessContext {
  pod: Pod;
  /** Sidecars, then regular containers. `instanceId` is that of the running instance. */
  containers: { name: string; sidecar: boolean; ready: boolean; started: boolean; instanceId?: string }[];
  sandboxId?: string;
  terminating: boolean;
}

/** The first restart is immediate. Later ones wait `initialMs`, doubling to `maxMs`. */
export interface Backoff {
  initialMs: number;
  maxMs: number;
}

/** Why the agent stopped an instance. */
export interface StopCause {
  kind:
    | 'liveness-probe'
    | 'startup-probe'
    | 'post-start-hook'
    | 'requested'
    | 'spec-changed'
    | 'sandbox-changed'
    | 'unknown-state'
    | 'interrupted-start'
    | 'termination';
  /** Goes into the container's `terminated.message`. */
  message?: string;
  /** In place of the pod's grace period. */
  graceSeconds?: number;
}
