import { onAbort, silentLog, systemClock, type ObservedPod, type PluginHost, type PodFeed } from '@podwright/contracts';
import type { PodWorkersOptions, WorkerDeps } from '../options';
import { guardRuntime } from '../runtime/guard-runtime';
import { createImageAccess } from '../runtime/image-access';
import { createRuntimeLatency } from '../runtime/latency';
import { startRelisting } from '../runtime/relist';
import { savedRecords } from '../state/record-store';
import { mustBeRemoved } from '../state/restore';
import { createDispatcher } from './dispatcher';
import { isLeaving, isUnconfirmed, seenInRuntime, workerOf, type Entry } from './entry';
import { createFeeds } from './feeds';
import { podFromRuntime } from './pod-versions';
import { createPodRegistry, nameOf } from './registry';

/** How long sources get to report before the checkpoint's pods are supervised without them. */
const SOURCE_TIMEOUT_MS = 2000;

export interface PodWorkers extends Pick<PluginHost, 'scheduleProbes' | 'restartContainers' | 'evictPod'> {
  /** Adopts what the checkpoint and the runtime hold. Call it before feeding any pod. */
  start(): void;
  feed(source: string): PodFeed;
  /** Whether there is no such pod, and every source has reported. */
  isGone(uid: string): boolean;
  /** Resolves once every pod is stopped and removed. Call it again with fewer seconds to cut their grace short. */
  terminateAll(options?: { graceSeconds?: number }): Promise<void>;
  /** Leaves the pods running. */
  stop(): Promise<void>;
}

export function createPodWorkers(options: PodWorkersOptions): PodWorkers {
  const { sources, checkpoints, clock = systemClock, log = silentLog, observe = () => {} } = options;
  const life = new AbortController();
  const { signal } = life;
  const registry = createPodRegistry();
  const reported = new Set<string>();
  const awaitingEmpty: (() => void)[] = [];
  /** Known once the runtime has been listed. */
  let runtimeName: string | undefined;
  let isOffline = false;

  const runtime = guardRuntime(options.runtime, clock, observe);
  const deps: WorkerDeps = {
    ...options,
    clock,
    log,
    observe,
    runtime,
    policies: options.policies ?? {},
    recordEvent: options.recordEvent ?? (() => {}),
    allocatable: options.allocatable ?? (() => ({})),
    resetReadinessOnRestart: options.resetReadinessOnRestart ?? false,
    runtimeName: () => runtimeName ?? '',
    runtimeLatency: createRuntimeLatency(runtime, clock, signal),
    imageAccess: createImageAccess(runtime, options.nodeState),
    resultListeners: new Map(),
  };

  const hasListed = (): boolean => runtimeName !== undefined;
  const hasKnownSource = ({ source }: Entry): boolean => source === undefined || sources.includes(source);
  const hasReported = (source?: string): boolean =>
    source === undefined ? sources.every((name) => reported.has(name)) : reported.has(source);
  const shared = { deps, registry, hasKnownSource };
  const dispatcher = createDispatcher({ ...shared, signal, hasListed, isOffline: () => isOffline, onRemoved: drop });
  const feeds = createFeeds({
    ...shared,
    dispatcher,
    onReported(source) {
      reported.add(source);
      removeOrphans();
    },
  });
  const sync = ({ pod }: Entry): void => dispatcher.sync(pod.metadata.uid);

  function drop(uid: string): void {
    const entry = registry.get(uid);
    if (!entry) return;
    registry.delete(uid);
    registry.namesakes(entry.pod).forEach(sync);
    feeds.onRemoved(entry);
    if (awaitingEmpty.length > 0 && !registry.all().some(isLeaving))
      for (const resolve of awaitingEmpty.splice(0)) resolve();
  }

  function removeOrphans(): void {
    for (const entry of registry.all()) if (isUnconfirmed(entry) && hasReported(entry.source)) dispatcher.remove(entry);
  }

  function restoreCheckpoints(): void {
    for (const { source, pod } of checkpoints?.restored ?? []) {
      // A checkpoint that has only plugins' sections was written during admission.
      const record = savedRecords(checkpoints)?.get(pod.metadata.uid);
      const entry: Entry = { pod, source, state: 'found', wasAdmitted: record !== undefined };
      if (record && mustBeRemoved(source, pod, record)) dispatcher.remove(entry);
      else registry.set(entry);
    }
  }

  function onRelist(listed: ObservedPod[], name: string): void {
    const inRuntime = new Map(listed.map((observed) => [observed.pod.uid, observed]));
    for (const [uid, observed] of inRuntime) {
      const known = registry.get(uid);
      const entry: Entry = known
        ? seenInRuntime(known)
        : { ...podFromRuntime(observed), state: 'found', wasAdmitted: true, isFromRuntime: true };
      registry.set(entry);
      if (!hasListed() && !hasKnownSource(entry)) {
        log.warn('a pod is left running: its source is not configured', {
          pod: nameOf(entry.pod),
          source: entry.source,
        });
      }
    }
    runtimeName = name;
    removeOrphans();
    for (const entry of registry.all()) {
      const { uid } = entry.pod.metadata;
      const observed = inRuntime.get(uid);
      const worker = workerOf(entry);
      if (worker) worker.hint(observed ?? { sandboxes: [], instances: [] });
      else if (entry.state === 'found' && entry.isFromRuntime && !observed) drop(uid);
      else sync(entry);
    }
    // The node may have more to allocate by now.
    dispatcher.retryResizes();
  }

  return {
    start() {
      restoreCheckpoints();
      const unsubscribe = deps.results.subscribe((change) => deps.resultListeners.get(change.instanceId)?.(change));
      const cancel = clock.after(SOURCE_TIMEOUT_MS, () => {
        isOffline = true;
        registry.all().forEach(sync);
      });
      onAbort(signal, () => [unsubscribe(), cancel()]);
      startRelisting({ ...deps, signal, onRelist, onHint: (uid) => workerOf(registry.get(uid))?.hint() });
    },
    feed: feeds.of,
    isGone: (uid) => hasListed() && hasReported() && !registry.get(uid),
    async terminateAll({ graceSeconds } = {}) {
      feeds.close();
      const own = registry.all().filter((entry) => !entry.isFromRuntime || isLeaving(entry));
      for (const entry of own) dispatcher.remove(entry, graceSeconds);
      if (!hasListed()) for (const { pod } of own) drop(pod.metadata.uid);
      else if (own.length > 0) await new Promise<void>((resolve) => awaitingEmpty.push(resolve));
    },
    scheduleProbes: (uid, request) => workerOf(registry.get(uid))?.scheduleProbes(request) ?? { drain() {}, stop() {} },
    restartContainers: (uid, request) => workerOf(registry.get(uid))?.restartContainers(request),
    evictPod: dispatcher.evict,
    async stop() {
      life.abort();
      for (const resolve of awaitingEmpty.splice(0)) resolve();
      await Promise.all(registry.all().flatMap((entry) => workerOf(entry)?.stop() ?? []));
    },
  };
}
