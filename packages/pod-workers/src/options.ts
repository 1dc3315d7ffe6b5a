import type {
  Activity,
  AdmissionContext,
  Backoff,
  Checkpointer,
  Clock,
  Log,
  NodeIdentity,
  Plugin,
  Pod,
  PodSetup,
  Prober,
  RecordEvent,
  Rejection,
  ResultsCache,
  Runtime,
  StatusReporter,
} from '@podwright/contracts';
import type { Pulse } from './pool/pulse';

/** What the workers ask about each pod. None of these may throw. */
export interface PodPolicies extends Pick<Plugin, 'tuneProbe' | 'probePorts'> {
  /** Awaited before the others first see a pod, and whenever its annotations change. */
  review?: (pod: Pod) => Promise<void>;
  admit?: (context: Omit<AdmissionContext, 'host'>) => Promise<Rejection | undefined>;
  /** The default is 10 s, doubling to 5 minutes. */
  backoff?: (soFar: Backoff, context: { pod: Pod }) => Backoff;
}

export interface PodWorkersOptions {
  runtime: Runtime;
  setup: PodSetup;
  prober: Prober;
  /** The cache that the prober writes to. */
  results: ResultsCache;
  status: StatusReporter;
  node: NodeIdentity;
  /** The names of all sources. A pod in the runtime is an orphan only once its source has reported. */
  sources: string[];
  policies?: PodPolicies;
  checkpoints?: Checkpointer;
  /** Has adopted containers that have a readiness probe begin unready. */
  resetReadinessOnRestart?: boolean;
  recordEvent?: RecordEvent;
  observe?: (activity: Activity) => void;
  clock?: Clock;
  log?: Log;
}

/** A worker's neighbours. Its runtime gives every call a deadline. */
export interface Surroundings extends Required<Omit<PodWorkersOptions, 'sources' | 'checkpoints'>> {
  checkpoints?: Checkpointer;
  runtimeName: string;
  pulse: Pulse;
  /** Who wants to hear of an instance's probe results, by its ID. */
  resultListeners: Map<string, Parameters<ResultsCache['subscribe']>[0]>;
}
