import { hostname } from 'node:os';
import {
  silentLog,
  systemClock,
  type Plugin,
  type PluginHost,
  type PodDirectory,
  type PodStatus,
} from '@podwright/contracts';
import { createPodSetup } from '@podwright/pod-setup';
import { createPodWorkers, type PodWorkers } from '@podwright/pod-workers';
import { createProber } from '@podwright/prober';
import { createResultsCache } from '@podwright/results-cache';
import { createEventRecorder, createStatusManager, type StatusManager } from '@podwright/status-manager';
import { createCheckpointer, type OpenCheckpointer } from './checkpointer';
import type { AgentOptions } from './options';
import { chainPolicies } from './policies';
import type { Wiring } from './wiring';

export interface Core {
  checkpoints: OpenCheckpointer;
  status: StatusManager;
  workers: PodWorkers;
  pods: PodDirectory;
  hostOf: (plugin: Plugin) => PluginHost;
}

/** Hands each subsystem its neighbours. Nothing runs yet. */
export function assemble(options: AgentOptions, wiring: Wiring, signal: AbortSignal): Core {
  const {
    clock = systemClock,
    log = silentLog,
    node = { name: hostname().toLowerCase(), ips: ['127.0.0.1'] },
  } = options;
  const { runtime, objects, volumeKinds } = wiring;
  const hostOf = (plugin: Plugin): PluginHost => hosts.get(plugin)!;

  const checkpoints = createCheckpointer(wiring.checkpoints, clock, log);
  const events = createEventRecorder({ sinks: wiring.eventSinks, nodeName: node.name, clock, log });
  const shared = { node, clock, log, signal, runtime, recordEvent: events.record };
  const policies = chainPolicies(options, { ...shared, hostOf });
  const setup = (wiring.setup ?? createPodSetup)({ ...shared, objects, volumeKinds });
  const results = createResultsCache({ log });
  const prober = createProber({
    cache: results,
    clock,
    log,
    handlers: wiring.probeHandlers,
    minPeriodMs: options.minProbePeriodMs,
    probeHosts: options.probeHosts,
  });
  const status = createStatusManager({
    clock,
    log,
    signal,
    sinks: wiring.statusSinks,
    hostIps: node.ips,
    readiness: policies.readiness,
    state: checkpoints.section<PodStatus>('status-manager'),
  });
  const workers = createPodWorkers({
    ...shared,
    setup,
    prober,
    results,
    status,
    policies,
    checkpoints,
    observe: policies.observe,
    sources: wiring.sources.map(({ source }) => source.name),
    resetReadinessOnRestart: options.resetReadinessOnRestart,
  });
  status.follow({ changed() {}, removed: ({ pod }) => events.forget(pod.metadata.uid) });

  const pods: PodDirectory = {
    list: () => status.list(),
    get: (uid) => status.get(uid),
    follow: (listener) => status.follow(listener),
    isGone: (uid) => workers.isGone(uid),
  };
  const host: Omit<PluginHost, 'state'> = {
    ...shared,
    setup,
    pods,
    scheduleProbes: (uid, request) => workers.scheduleProbes(uid, request),
    restartContainers: (uid, request) => workers.restartContainers(uid, request),
    refreshStatus: (uid) => status.refresh(uid),
  };
  const hosts = new Map(
    options.plugins.map((plugin) => [plugin, { ...host, state: checkpoints.section(`plugin:${plugin.name}`) }]),
  );
  return { checkpoints, status, workers, pods, hostOf };
}
