import { hostname } from 'node:os';
import type { Clock, Log, Plugin, PluginHost, PodDirectory, PodSetup, PodStatus } from '@podwright/contracts';
import {
  chainPolicies,
  createCheckpointer,
  createHosts,
  type OpenCheckpointer,
  type Wiring,
} from '@podwright/plugin-host';
import { createPodSetup, honouredFields, stepsOf, withSteps } from '@podwright/pod-setup';
import { createPodWorkers, guardRuntime, type PodWorkers } from '@podwright/pod-workers';
import { createProber } from '@podwright/prober';
import { createResultsCache } from '@podwright/results-cache';
import {
  createEventRecorder,
  createNodeReport,
  createStatusManager,
  type StatusManager,
} from '@podwright/status-manager';
import type { AgentOptions } from './options';

export interface Core {
  checkpoints: OpenCheckpointer;
  status: StatusManager;
  workers: PodWorkers;
  pods: PodDirectory;
  hostOf: (plugin: Plugin) => PluginHost;
}

/** Hands each subsystem its neighbours. Nothing runs yet. */
export function assemble(
  options: AgentOptions & { clock: Clock; log: Log },
  wiring: Wiring,
  signal: AbortSignal,
): Core {
  const { clock, log, node = { name: hostname().toLowerCase(), ips: ['127.0.0.1'] } } = options;
  const { objects, volumeKinds, startOrder } = wiring;

  const checkpoints = createCheckpointer(wiring.checkpoints, clock, log);
  const events = createEventRecorder({ sinks: wiring.eventSinks, nodeName: node.name, clock, log });
  const reporterOf = createNodeReport(log);
  const nodeReport = reporterOf('agent');
  const hostOf = createHosts(
    () => ({
      ...shared,
      setup,
      objects,
      pods,
      recordNodeEvent: events.recordNode,
      scheduleProbes: (uid, request) => workers.scheduleProbes(uid, request),
      restartContainers: (uid, request) => workers.restartContainers(uid, request),
      evictPod: (uid, why) => workers.evictPod(uid, why),
      refreshStatus: (uid) => status.refresh(uid),
      flushStatuses: () => status.flush(),
    }),
    { log, wiring, checkpoints, reporterOf },
  );
  const policies = chainPolicies(options, { clock, log, signal, recordEvent: events.record, hostOf });
  const runtime = guardRuntime(wiring.runtime, clock, policies.observe, options);
  const shared = { node, clock, log, signal, runtime, recordEvent: events.record };

  const ownSetup = (wiring.setup ?? createPodSetup)({
    ...shared,
    objects,
    volumeKinds,
    honours: (pod) =>
      honouredFields(startOrder, pod, (plugin, error) => policies.logFailure(plugin.name, 'honours', error)),
  });
  const steps = startOrder.flatMap((plugin) =>
    stepsOf(plugin).map((step) => ({
      owner: plugin.name,
      step,
      get host() {
        return hostOf(plugin);
      },
    })),
  );
  const setup: PodSetup = withSteps(ownSetup, steps, {
    ...shared,
    stored: (uid) => checkpoints.stored(uid),
    onCredentialsError: (plugin, error) => policies.logFailure(plugin, 'credentials', error),
  });

  const results = createResultsCache({ log });
  const prober = createProber({
    cache: results,
    clock,
    log,
    handlers: wiring.probeHandlers,
    minPeriodMs: options.minProbePeriodMs,
    probeHosts: options.probeHosts,
  });
  const status: StatusManager = createStatusManager({
    clock,
    log,
    signal,
    sinks: wiring.statusSinks,
    hostIps: node.ips,
    readiness: policies.readiness,
    state: checkpoints.section<PodStatus>('status-manager'),
  });
  const workers: PodWorkers = createPodWorkers({
    ...shared,
    setup,
    prober,
    results,
    status,
    policies,
    checkpoints,
    observe: policies.observe,
    sources: wiring.sources.map(({ source }) => source.name),
    allocatable: () => nodeReport.get().allocatable,
    nodeState: checkpoints.nodeSection('pod-workers'),
    resetReadinessOnRestart: options.resetReadinessOnRestart,
  });
  status.follow({ changed() {}, removed: ({ pod }) => events.forget(pod.metadata.uid) });

  const pods: PodDirectory = {
    list: () => status.list(),
    get: (uid) => status.get(uid),
    follow: (listener) => status.follow(listener),
    isGone: (uid) => workers.isGone(uid),
  };
  return { checkpoints, status, workers, pods, hostOf };
}
