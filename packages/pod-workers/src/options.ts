import type {
  Activity,
  AdmissionContext,
  Backoff,
  Checkpointer,
  Clock,
  Log,
  NodeIdentity,
  NodeState,
  Plugin,
  Pod,
  PodSetup,
  Prober,
  Quantity,
  RecordEvent,
  Rejection,
  ResultsCache,
  Runtime,
  StatusReporter,
} from '@podwright/contracts';
import type { ImageAccess } from './runtime/image-access';
import type { RuntimeLatency } from './runtime/latency';

type Admission = Required<Omit<AdmissionContext, 'host'>>;

/** What the workers ask about each pod. None of these may throw. */
export interface PodPolicies extends Pick<Plugin, 'tuneProbe' | 'probePorts'> {
  /** Awaited before the others first see a pod, and whenever its annotations change. */
  review?: (pod: Pod) => Promise<void>;
  /** Asked before `admit`, and for many pods at once. */
  reject?: (context: Admission) => Promise<Rejection | undefined>;
  /** Asked for one pod at a time. */
  admit?: (context: Omit<AdmissionContext, 'host'>) => Promise<Rejection | undefined>;
  /** Asked when `admit` has rejected a pod with a `shortfall`. If it resolves to true, `admit` is asked again. */
  preempt?: (rejection: Rejection, context: Admission) => Promise<boolean>;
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
  /** Keeps which images were pulled with credentials. Without it, the next agent lets any pod use them. */
  nodeState?: NodeState;
  /** What the node has for pods now. A resize must fit in it. A resource that it leaves out has no bound. */
  allocatable?: () => Record<string, Quantity>;
  /** Has adopted containers that have a readiness probe begin unready. */
  resetReadinessOnRestart?: boolean;
  recordEvent?: RecordEvent;
  observe?: (activity: Activity) => void;
  clock?: Clock;
  log?: Log;
}

/** What all workers share. Its runtime gives every call a deadline. */
export interface WorkerDeps extends Required<Omit<PodWorkersOptions, 'sources' | 'checkpoints' | 'nodeState'>> {
  checkpoints?: Checkpointer;
  runtimeName: () => string;
  runtimeLatency: RuntimeLatency;
  imageAccess: ImageAccess;
  /** Who wants to hear of an instance's probe results, by its ID. */
  resultListeners: Map<string, Parameters<ResultsCache['subscribe']>[0]>;
}
