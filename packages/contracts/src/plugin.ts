import type { CheckpointStore } from './checkpoint';
import type { Clock } from './clock';
import type { FieldPath, Problem } from './errors';
import type { NodeIdentity, PluginHost } from './host';
import type { Log } from './log';
import type { Backoff, ReadinessContext, ReadinessVerdict, Rejection } from './policies';
import type { ProbeHandler, ProbeKind, ProbeSettings } from './probing';
import type { Activity, EventSink, RecordEvent, StatusSink } from './reporting';
import type { Routes } from './routes';
import type { Runtime } from './runtime/runtime';
import type { Provision, ServiceKey } from './services';
import type { ObjectSource, PodSetup, VolumeKind } from './setup';
import type { PodFeed } from './source';
import type { MaybeAsync, PodStep } from './steps';
import type { Container } from './wire/container';
import type { Pod, PodManifest } from './wire/pod';

export interface PodSource {
  /** Unique in the agent, and the same after a restart. The kubelet's are `api` and `file`. */
  name: string;
  /** Called once, after every plugin has started. It returns promptly, and feeds pods until `host.signal` aborts. */
  start(feed: PodFeed, host: PluginHost): void | Promise<void>;
  /** What the source has now, read once. It may be called before its plugin has started, and changes nothing. */
  list?(host: PluginHost, signal: AbortSignal): Promise<PodManifest[]>;
}

export interface AdmissionContext {
  pod: Pod;
  /** The other pods that hold the node's resources: admitted, and not finished. */
  admitted: Iterable<Pod>;
  host: PluginHost;
  /** The name of the pod's source. Unlike the pod's annotations, a tenant cannot choose it. */
  source?: string;
  /** Aborts at the check's deadline, or when the pod is deleted. */
  signal?: AbortSignal;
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
  /** The fields that the plugins' steps honour. The setup neither refuses them nor acts on them. */
  honours?: (pod: PodManifest) => FieldPath[];
}

/** What there is before the agent has read any state. */
export type GuardContext = Pick<PluginHost, 'node' | 'clock' | 'log' | 'signal'>;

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
  steps?: PodStep[];
  /** Served by the kubelet's HTTP API, behind its authentication and authorization. */
  routes?: Routes;

  /** Services for other plugins. Each has one provider. */
  provides?: Provision[];
  /** Their providers start before this plugin and stop after it. Without one, the agent is not created. */
  needs?: ServiceKey<unknown>[];
  /** Like `needs`, for services that it can do without. */
  wants?: ServiceKey<unknown>[];
  /** The KubeletConfiguration keys and `--flags` that it acts on, so that they are not reported as unused. */
  actsOn?: string[];
  /** Its members that are not parts, which the agent then neither uses nor warns of. */
  ownMembers?: string[];

  /**
   * Checks the annotations that this plugin reads. It is awaited before the policies below first see the pod, and
   * whenever the annotations change, so it is also the place to load what they need. It may be called with no agent.
   */
  validate?: (pod: Pod) => Problem[] | Promise<Problem[]>;
  /**
   * Can only refuse, and no `admit` overrules it. It runs before the pod joins the queue for `admit`, so calls for
   * different pods overlap, and a slow one delays its own pod alone.
   */
  reject?: (context: Required<AdmissionContext>) => MaybeAsync<Rejection | undefined | void>;
  admit?: AdmissionCheck;
  /**
   * Asked when `admit` has rejected a pod with a `shortfall`. It runs outside the queue, with no deadline, and resolves
   * to true once it has made room: the pod is then admitted anew.
   */
  preempt?: (rejection: Rejection, context: Required<AdmissionContext>) => Promise<boolean>;
  readiness?: ReadinessPolicy;
  /** The operator's floors apply after these two. */
  backoff?: (soFar: Backoff, context: { pod: Pod }) => Backoff;
  tuneProbe?: (soFar: ProbeSettings, context: { pod: Pod; container: Container; kind: ProbeKind }) => ProbeSettings;
  /** Ports that this plugin will probe, beyond those that the pod's spec names. */
  probePorts?: (pod: Pod) => number[];
  /** Must not block. */
  observe?: (activity: Activity) => void;

  /** Guards run in order, before any checkpoint is read or plugin started. If one rejects, the agent does not start. */
  guard?(context: GuardContext): void | Promise<void>;
  /** Plugins start in order, providers first, before any pod is touched. If one rejects, the agent does not start. */
  start?(host: PluginHost): void | Promise<void>;
  /** Those that started, or whose guard passed, stop in reverse order, after `host.signal` has aborted. */
  stop?(): void | Promise<void>;
}
