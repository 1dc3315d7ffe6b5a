import type { Rejection } from './policies';
import type { Instance, Sandbox } from './runtime/observed';
import type { ResourceRequirements } from './wire/container';
import type { Pod } from './wire/pod';

export interface ContainerFacts {
  name: string;
  /** The newest instance, and the one before it. They are remembered after the runtime has dropped them. */
  current?: Instance;
  previous?: Instance;
  /** Of the running instance. */
  started?: boolean;
  ready?: boolean;
  /** Set when an instance is due but held up. */
  waiting?: { reason?: string; message?: string };
  /** What it was admitted with, if the pod has asked for something else since. */
  allocated?: ResourceRequirements;
  /** What its running instance has, while a resize has yet to reach it. */
  actuated?: ResourceRequirements;
  /** It is an init container that has completed before, under a policy by which the API server takes that as final. */
  hasCompleted?: boolean;
}

/** All that a pod's status is derived from. */
export interface PodFacts {
  pod: Pod;
  source: string;
  /** `stopped`: nothing runs or will. `finished`: its volumes are released too. */
  stage: 'active' | 'terminating' | 'stopped' | 'finished';
  /** When the node took the pod on, in milliseconds since the epoch. */
  startedAt: number;
  /** The scheme of container IDs. */
  runtimeName: string;
  sandbox?: Sandbox;
  /** How many init containers, sidecars included, have let the next container start. */
  initialized: number;
  containers: ContainerFacts[];
  /** Why the pod fails, whatever its exit codes. */
  failure?: Rejection & { rejected?: boolean; disruptionTarget?: boolean };
  /** What it is waiting for, while it has been neither admitted nor rejected. */
  awaitingAdmission?: string;
  /** Why a pod that has stopped still holds its volumes, or anything else that was set up for it. */
  awaitingRelease?: string;
  /** Without this, containers that have `allocated` make a resize that is infeasible. */
  resize?: {
    /** Why the node has not granted what the pod asks for. */
    pending?: { reason: 'Deferred' | 'Infeasible'; message: string };
    /** What was granted is not all in force yet. */
    inProgress?: { error?: string };
  };
}

/** The status manager, as pod workers see it. */
export interface StatusReporter {
  /** Must not block. Facts that change nothing publish nothing. */
  report(facts: PodFacts): void;
  /** If a policy has withdrawn the pod's readiness, resolves once every sink has been told. Otherwise, at once. */
  withdrawal(uid: string): Promise<void>;
  /** The pod is gone. Sinks still get its last status, and are then told to forget it. */
  forget(uid: string): void;
}
