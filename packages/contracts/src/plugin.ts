import type { CheckpointStore } from './checkpoint';
import type { Clock } from './clock';
import type { Problem } from './errors';
import type { NodeIdentity, PluginHost } from './host';
import type { Log } from './log';
import type { Backoff, ReadinessContext, ReadinessVerdict, Rejection } from './policies';
import type { ProbeHandler, ProbeKind, ProbeSettings } from './probing';
import type { Activity, EventSink, RecordEvent, StatusSink } from './reporting';
import type { Runtime } from './runtime/runtime';
import type { ObjectSource, PodSetup, VolumeKind } from './setup';
import type { PodFeed } from './source';
import type { Container } from './wire/container';
import type { Pod } from './wire/pod';

export interface PodSource {
  /** Unique in the agent, and the same after a restart. The kubelet's are `api` and `file`. */
  name: string;
  /** Called once, after every plugin has started. It returns promptly, and feeds pods until `host.signal` aborts. */
  start(feed: PodFeed, host: PluginHost): void | Promise<void>;
}

export interface AdmissionContext {
  pod: Pod;
  /** The other pods that hold the node's resources: admitted, and not finished. */
  admitted: Iterable<Pod>;
  host: PluginHost;
}

/** Gets the verdict so far, and returns it or another. Pods are admitted one at a time; adopted ones not again. */
export type AdmissionCheck = (
  soFar: Rejection | undefined,
  context: AdmissionContext,
) => Rejection | undefined | Promise<Rejection | undefined>;

/**
 * Gets the verdict so far, which begins as `ContainersReady`, and returns it or another. Readiness gates apply
 * afterwards, and a pod that is not initialized, or has ended, is never Ready.
 */
export type ReadinessPolicy = (
  soFar: ReadinessVerdict,
  context: ReadinessContext & { host: PluginHost },
) => ReadinessVerdict;

/** What the agent gives a pod setup to work with. */
export interface SetupContext {
  node: NodeIdentity;
  clock: Clock;
  log: Log;
  /** Aborts when the agent stops. */
  signal: AbortSignal;
  runtime: Runtime;
  objects?: ObjectSource;
  volumeKinds: Record<string, VolumeKind>;
  recordEvent: RecordEvent;
}

/** A named set of parts for an agent. A part that throws harms one step of one pod. */
export interface Plugin {
  name: string;

  /** An agent has exactly one. */
  runtime?: Runtime;
  /** An agent has at most one of each of these three. Without a store it forgets everything when it stops. */
  checkpoints?: CheckpointStore;
  objects?: ObjectSource;
  setup?: (context: SetupContext) => PodSetup;

  sources?: PodSource[];
  statusSinks?: StatusSink[];
  eventSinks?: EventSink[];
  /** By the name that a probe asks for. `exec`, `httpGet`, `tcpSocket` and `grpc` replace the built-in ones. */
  probeHandlers?: Record<string, ProbeHandler>;
  volumeKinds?: Record<string, VolumeKind>;

  /**
   * Checks the annotations that this plugin reads. It is awaited before the policies below first see the pod, and
   * whenever the annotations change, so it is also the place to load what they need. It may be called with no agent.
   */
  validate?: (pod: Pod) => Problem[] | Promise<Problem[]>;
  admit?: AdmissionCheck;
  readiness?: ReadinessPolicy;
  /** The operator's floors apply after these two. */
  backoff?: (soFar: Backoff, context: { pod: Pod }) => Backoff;
  tuneProbe?: (soFar: ProbeSettings, context: { pod: Pod; container: Container; kind: ProbeKind }) => ProbeSettings;
  /** Ports that this plugin will probe, beyond those that the pod's spec names. */
  probePorts?: (pod: Pod) => number[];
  /** Must not block. */
  observe?: (activity: Activity) => void;

  /** Plugins start in order, before any pod is touched. If one rejects, the agent does not start. */
  start?(host: PluginHost): void | Promise<void>;
  /** Those that started stop in reverse order, after `host.signal` has aborted. */
  stop?(): void | Promise<void>;
}
