import type { PodState } from './checkpoint';
import type { Cancel, Clock } from './clock';
import type { Log } from './log';
import type { ProbeSubject, Probing, ResultChange } from './probing';
import type { PodView, RecordEvent } from './reporting';
import type { Runtime } from './runtime/runtime';
import type { PodSetup } from './setup';

export interface NodeIdentity {
  name: string;
  /** The primary address first. */
  ips: string[];
}

export interface PodListener {
  /** Called for each version, before sinks get it. It must not block. */
  changed(view: PodView): void;
  removed?(view: PodView): void;
}

export interface PodDirectory {
  list(): PodView[];
  get(uid: string): PodView | undefined;
  follow(listener: PodListener): Cancel;
  /** Whether anything kept for this UID is garbage: the agent has no such pod, and every source has reported. */
  isGone(uid: string): boolean;
}

/** Probes of a whole pod. They run with the agent's handlers and floors, and raise the usual events. */
export interface PodProbeRequest extends Pick<ProbeSubject, 'probes' | 'ageMs' | 'restored'> {
  /** Gets the initial results too, though not from within the call that schedules it. */
  onChange(change: ResultChange): void;
}

export interface RestartRequest {
  containers: string[];
  /** Says why, in the `Killing` event and the containers' `terminated.message`. */
  message: string;
  graceSeconds?: number;
}

/** The agent, as a plugin sees it. A request about a pod that is gone does nothing. */
export interface PluginHost {
  readonly node: NodeIdentity;
  readonly clock: Clock;
  readonly log: Log;
  /** Aborts when the agent stops. */
  readonly signal: AbortSignal;
  readonly runtime: Runtime;
  readonly setup: PodSetup;
  readonly pods: PodDirectory;
  /** This plugin's own section of each pod's checkpoint. A status is published only after the state set before it. */
  readonly state: PodState;
  readonly recordEvent: RecordEvent;
  /** Probes the pod's current sandbox. The plugin stops it. */
  scheduleProbes(uid: string, request: PodProbeRequest): Probing;
  /** Stops the running instances as a failed liveness probe would. It is ignored once termination has begun. */
  restartContainers(uid: string, request: RestartRequest): void;
  /** Derives the pod's status again, for a policy whose verdict has changed. */
  refreshStatus(uid: string): void;
}
