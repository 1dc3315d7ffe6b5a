import type { NodeState, PluginState } from './checkpoint';
import type { Cancel, Clock } from './clock';
import type { Log } from './log';
import type { NodeReporter } from './node-report';
import type { Eviction } from './policies';
import type { ProbeSubject, Probing, ResultChange } from './probing';
import type { EventDetails, PodView, RecordEvent } from './reporting';
import type { Routes } from './routes';
import type { Runtime } from './runtime/runtime';
import type { ServiceKey } from './services';
import type { ObjectSource, PodSetup } from './setup';
import type { Pod } from './wire/pod';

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
  /** Each call has a deadline. */
  readonly runtime: Runtime;
  /** With every plugin's steps around it. */
  readonly setup: PodSetup;
  /** Absent if no plugin supplies ConfigMaps and Secrets. */
  readonly objects?: ObjectSource;
  readonly pods: PodDirectory;
  /** This plugin's own section of each pod's checkpoint. A status is published only after the state set before it. */
  readonly state: PluginState;
  readonly nodeState: NodeState;
  readonly nodeReport: NodeReporter;
  /** Every plugin's routes, for a plugin that serves them. Each gets its own plugin's host, whichever is passed. */
  readonly routes: Routes;
  readonly recordEvent: RecordEvent;
  readonly recordNodeEvent: (details: Omit<EventDetails, 'container'>) => void;
  /** A service that the plugin `needs`. Throws `invalid-wiring` if no plugin provides it. */
  use<T>(key: ServiceKey<T>): T;
  /** A service that the plugin `wants`, if a plugin provides it. */
  find<T>(key: ServiceKey<T>): T | undefined;
  /** What the sources have now, of those that can `list` and do answer. Nothing is admitted or started by this. */
  listSourcePods(signal: AbortSignal): Promise<{ source: string; pod: Pod }[]>;
  /** Fails the pod, and resolves once nothing of it runs and its steps are released. */
  evictPod(uid: string, why: Eviction): Promise<void>;
  /** Resolves once every sink has taken the statuses that there are now. */
  flushStatuses(): Promise<void>;
  /** Probes the pod's current sandbox. The plugin stops it. */
  scheduleProbes(uid: string, request: PodProbeRequest): Probing;
  /** Stops the running instances as a failed liveness probe would. It is ignored once termination has begun. */
  restartContainers(uid: string, request: RestartRequest): void;
  /** Derives the pod's status again, for a policy whose verdict has changed. */
  refreshStatus(uid: string): void;
}
