import type { Pod } from './wire/pod';

export interface Rejection {
  reason: string;
  /** Without the `Pod was rejected: ` that the status puts before it. */
  message: string;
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
