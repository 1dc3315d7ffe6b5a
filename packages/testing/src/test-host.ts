import {
  PodwrightError,
  type EventDetails,
  type Eviction,
  type Log,
  type LogFields,
  type NodeIdentity,
  type NodeReport,
  type ObjectSource,
  type PluginHost,
  type Pod,
  type PodListener,
  type PodProbeRequest,
  type PodSetup,
  type PodStatus,
  type PodView,
  type Provision,
  type RestartRequest,
  type Routes,
  type Runtime,
  type ServiceKey,
} from '@podwright/contracts';
import { createManualClock, type ManualClock } from './manual-clock';
import { memoryNodeReport } from './memory-node-report';
import { memoryRuntime } from './memory-runtime';
import { memorySetup } from './memory-setup';

export interface TestHostOptions {
  clock?: ManualClock;
  /** Defaults to `node-1` at 192.0.2.1. */
  node?: NodeIdentity;
  /** Defaults to that of a new `memoryRuntime`. */
  runtime?: Runtime;
  /** Defaults to that of a new `memorySetup`. */
  setup?: PodSetup;
  objects?: ObjectSource;
  routes?: Routes;
  /** What `use` and `find` give, such as another plugin's `provides`. */
  services?: Provision[];
  /** The pods that it begins with. */
  pods?: Pod[];
  /** What `listSourcePods` gives. */
  sourcePods?: { source: string; pod: Pod }[];
  /** Stands for a restart: this host begins with a copy of that one's `state` and `nodeState`. */
  previous?: Pick<PluginHost, 'state' | 'nodeState'>;
}

/** A whole `PluginHost` with no agent behind it. The test plays the agent, and reads what the plugin asked for. */
export interface TestHost extends PluginHost {
  readonly clock: ManualClock;

  /** Adds the pod or publishes its next version. By default it is active, `Running`, and from the source `test`. */
  putPod(pod: Pod, view?: Partial<Pick<PodView, 'source' | 'stage' | 'sandbox'>> & { status?: PodStatus }): PodView;
  /** Its `state` goes with it. */
  removePod(uid: string): void;
  /** While it is false, no pod `isGone`. It begins as true. */
  sourcesReported: boolean;
  provide<T>(key: ServiceKey<T>, service: NoInfer<T>): void;
  /** Sets another plugin's share of the node's report. */
  reportAs(plugin: string, share: NodeReport): void;
  /** Aborts `signal`. */
  stop(): void;

  readonly events: (EventDetails & { uid: string })[];
  readonly nodeEvents: Omit<EventDetails, 'container'>[];
  readonly logged: { level: keyof Log; message: string; fields?: LogFields }[];
  /** Each of these pods became `Failed` and `finished` at once. */
  readonly evictions: (Eviction & { uid: string })[];
  readonly restarts: (RestartRequest & { uid: string })[];
  /** Nothing is probed: call a request's `onChange` to give it a result. */
  readonly probes: { uid: string; request: PodProbeRequest; state: 'running' | 'draining' | 'stopped' }[];
  /** The UID of each call to `refreshStatus`. */
  readonly refreshes: string[];
}

/** State survives as JSON, as it does in a checkpoint. */
const stored = (value: unknown): unknown => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

export function testHost(options: TestHostOptions = {}): TestHost {
  const { clock = createManualClock(), previous } = options;
  const stopping = new AbortController();
  const views = new Map<string, PodView>();
  const listeners = new Set<PodListener>();
  const services = new Map(options.services?.map((provision) => [provision.key.name, () => provision.get()]));
  const state = new Map(previous?.state.uids().map((uid) => [uid, stored(previous.state.get(uid))]));
  const reporterFor = memoryNodeReport();
  let nodeState = stored(previous?.nodeState.get());
  let version = 0;

  const logAt = (level: keyof Log) => (message: string, fields?: LogFields) =>
    void host.logged.push({ level, message, fields });

  const host: TestHost = {
    node: options.node ?? { name: 'node-1', ips: ['192.0.2.1'] },
    clock,
    log: { debug: logAt('debug'), info: logAt('info'), warn: logAt('warn'), error: logAt('error') },
    signal: stopping.signal,
    runtime: options.runtime ?? memoryRuntime({ clock }).runtime,
    setup: options.setup ?? memorySetup().podSetup,
    objects: options.objects,
    routes: options.routes ?? {},
    pods: {
      list: () => [...views.values()],
      get: (uid) => views.get(uid),
      follow(listener) {
        listeners.add(listener);
        return () => void listeners.delete(listener);
      },
      isGone: (uid) => host.sourcesReported && !views.has(uid),
    },
    state: {
      get: (uid) => state.get(uid),
      async set(uid, value) {
        if (value === undefined) state.delete(uid);
        else state.set(uid, value);
      },
      uids: () => [...state.keys()],
    },
    nodeState: {
      get: () => nodeState,
      async set(value) {
        nodeState = value;
      },
    },
    nodeReport: reporterFor('the plugin under test'),
    recordEvent: ({ metadata }, details) => void host.events.push({ uid: metadata.uid, ...details }),
    recordNodeEvent: (details) => void host.nodeEvents.push(details),
    use<T>(key: ServiceKey<T>): T {
      if (!services.has(key.name)) throw new PodwrightError('invalid-wiring', `No plugin provides ${key.name}.`);
      return host.find(key) as T;
    },
    find: <T>(key: ServiceKey<T>) => services.get(key.name)?.() as T | undefined,
    listSourcePods: async () => options.sourcePods ?? [],
    async evictPod(uid, why) {
      const view = views.get(uid);
      if (!view) return;
      host.evictions.push({ uid, ...why });
      const status: PodStatus = { ...view.pod.status, phase: 'Failed', reason: why.reason, message: why.message };
      host.putPod(view.pod, { source: view.source, stage: 'finished', status });
    },
    async flushStatuses() {},
    scheduleProbes(uid, request) {
      const probe: TestHost['probes'][number] = { uid, request, state: 'running' };
      host.probes.push(probe);
      return {
        drain() {
          if (probe.state === 'running') probe.state = 'draining';
        },
        stop() {
          probe.state = 'stopped';
        },
      };
    },
    restartContainers(uid, request) {
      if (views.get(uid)?.stage === 'active') host.restarts.push({ uid, ...request });
    },
    refreshStatus: (uid) => void host.refreshes.push(uid),

    putPod(pod, { source = 'test', stage = 'active', sandbox, status = pod.status ?? { phase: 'Running' } } = {}) {
      const view: PodView = { pod: { ...pod, status }, source, stage, sandbox, version: ++version };
      views.set(pod.metadata.uid, view);
      for (const listener of [...listeners]) listener.changed(view);
      return view;
    },
    removePod(uid) {
      const view = views.get(uid);
      views.delete(uid);
      state.delete(uid);
      if (view) for (const listener of [...listeners]) listener.removed?.(view);
    },
    sourcesReported: true,
    provide: (key, service) => void services.set(key.name, () => service),
    reportAs: (plugin, share) => reporterFor(plugin).set(share),
    stop: () => stopping.abort(),

    events: [],
    nodeEvents: [],
    logged: [],
    evictions: [],
    restarts: [],
    probes: [],
    refreshes: [],
  };
  for (const pod of options.pods ?? []) host.putPod(pod);
  return host;
}
