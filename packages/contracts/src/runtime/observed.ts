import type { PodRef } from '../wire/meta';

export interface Address {
  host: string;
  port: number;
}

/** What a pod's containers share. Times here are milliseconds since the epoch. */
export interface Sandbox {
  id: string;
  attempt: number;
  state: 'ready' | 'stopped';
  createdAt: number;
  /** The primary address first. Empty on the host's network. */
  ips: string[];
  /** True also where the runtime gives pods no network of their own. */
  hostNetwork: boolean;
  /** As given in its config. */
  annotations: Record<string, string>;
  /** Where to dial each probe port in place of the pod's address. A relay may accept for a port that is closed. */
  relays?: Record<number, Address>;
}

/** One run of a container. A restart makes a new instance. */
export interface Instance {
  id: string;
  sandboxId: string;
  name: string;
  attempt: number;
  hash: string;
  state: 'created' | 'running' | 'exited' | 'unknown';
  image: string;
  imageId?: string;
  createdAt: number;
  startedAt?: number;
  /** Present exactly when it has exited. */
  exit?: Exit;
  /** The host's side of the file that was mounted at `terminationMessagePath`. */
  terminationMessageFile?: string;
  /** The file that the runtime writes its output to, if the agent is to rotate it. */
  logFile?: string;
  /** As given in its config. It is all that is known of how to stop a pod whose spec is gone. */
  gracePeriodSeconds?: number;
}

export interface Exit {
  code: number;
  finishedAt: number;
  /** Such as `OOMKilled` or `StartError`. Without one it reads `Completed` or `Error`, by the code. */
  reason?: string;
  message?: string;
}

/** Everything that a runtime holds for one pod, in any order. */
export interface ObservedPod {
  pod: PodRef;
  sandboxes: Sandbox[];
  instances: Instance[];
}
