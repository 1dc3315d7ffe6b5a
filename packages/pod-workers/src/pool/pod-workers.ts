import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import {
  messageOf,
  onAbort,
  silentLog,
  systemClock,
  type ObservedPod,
  type PluginHost,
  type Pod,
  type PodFeed,
  type PodManifest,
} from '@podwright/contracts';
import { withDefaults } from '@podwright/pod-model';
import type { PodWorkersOptions, Surroundings } from '../options';
import { createDispatcher } from './dispatcher';
import { essenceOf, podFromRuntime } from './essence';
import { guardRuntime } from './guard-runtime';
import { keepInventory } from './inventory';
import { createPulse } from './pulse';
import { createRoster, type Entry } from './roster';

/** How long sources get to report before the checkpoint's pods are supervised without them. */
const SOURCE_PATIENCE_MS = 2000;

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
  const { sources, clock = systemClock, log = silentLog, observe = () => {}, recordEvent = () => {} } = options;
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  const runtime = guardRuntime(options.runtime, clock, observe);
  const around: Surroundings = {
    policies: {},
    resetReadinessOnRestart: false,
    runtimeName: '',
    resultListeners: new Map(),
    ...options,
    clock,
    log,
    observe,
    recordEvent,
    runtime,
    pulse: createPulse(runtime, clock, life.signal),
  };
  const roster = createRoster();
  const reported = new Set<string>();
  const awaitingEmpty: (() => void)[] = [];
  let hasInventory = false;
  let isOffline = false;
  let isClosing = false;

  const isAnswerable = ({ source }: Entry): boolean => source === undefined || sources.includes(source);
  const hasReported = (source?: string): boolean =>
    source === undefined ? sources.every((name) => reported.has(name)) : reported.has(source);
  const dispatch = createDispatcher({
    around,
    roster,
    signal: life.signal,
    isAnswerable,
    isOffline: () => isOffline,
    onGone: drop,
  });
  // Until the runtime has been listed, nobody can tell a new pod from one that runs already.
  const advance = (entry: Entry): void => void (hasInventory && dispatch(entry));

  function put(source: string, pod: Pod): void {
    if (isClosing) return;
    const known = roster.get(pod.metadata.uid);
    const entry = known ?? { pod, source, knownFrom: 'source', adopted: false };
    if (!known) roster.add(entry);
    else if (known.dismissal) return void (known.comeback = { source, pod });
    else if (known.knownFrom === 'source' && isDeepStrictEqual(essenceOf(known.pod), essenceOf(pod))) return;
    Object.assign(entry, { pod, source, knownFrom: 'source' });
    for (const other of roster.namesakes(entry)) if (other.source === source && !other.dismissal) dismiss(other);
    advance(entry);
  }

  function dismiss(entry: Entry, limitSeconds?: number): void {
    entry.dismissal = { limitSeconds };
    entry.comeback = undefined;
    advance(entry);
  }

  function drop(entry: Entry): void {
    const namesakes = roster.namesakes(entry);
    roster.delete(entry);
    namesakes.forEach(advance);
    if (entry.comeback) put(entry.comeback.source, entry.comeback.pod);
    if (isClosing && !roster.all().some(({ dismissal }) => dismissal))
      for (const resolve of awaitingEmpty.splice(0)) resolve();
  }

  function dismissOrphans(): void {
    for (const entry of roster.all()) {
      if (entry.knownFrom !== 'source' && !entry.dismissal && hasReported(entry.source)) dismiss(entry);
    }
  }

  function takeStock(listed: ObservedPod[], runtimeName: string): void {
    const held = new Map(listed.map((observed) => [observed.pod.uid, observed]));
    for (const [uid, observed] of held) {
      const known = roster.get(uid);
      const entry = known ?? { ...podFromRuntime(observed), knownFrom: 'runtime', adopted: true };
      if (known) known.adopted ||= !known.worker;
      else roster.add(entry);
      if (!hasInventory && !isAnswerable(entry)) {
        const { namespace, name } = entry.pod.metadata;
        log.warn('a pod is left running: its source is not configured', {
          pod: `${namespace}/${name}`,
          source: entry.source,
        });
      }
    }
    around.runtimeName = runtimeName;
    hasInventory = true;
    dismissOrphans();
    for (const entry of roster.all()) {
      const observed = held.get(entry.pod.metadata.uid);
      if (entry.worker) entry.worker.hint(observed ?? { sandboxes: [], instances: [] });
      else if (entry.knownFrom === 'runtime' && !observed && !entry.dismissal) drop(entry);
      else advance(entry);
    }
  }

  function read(manifest: PodManifest): Pod[] {
    try {
      return [withDefaults(manifest)];
    } catch (error) {
      log.error('a source gave something that is not a pod', { error: messageOf(error) });
      return [];
    }
  }

  return {
    start() {
      const { signal } = life;
      for (const { source, pod } of options.checkpoints?.restored ?? []) {
        roster.add({ pod, source, knownFrom: 'checkpoint', adopted: true });
      }
      const unsubscribe = around.results.subscribe((change) => around.resultListeners.get(change.instanceId)?.(change));
      const cancel = clock.after(SOURCE_PATIENCE_MS, () => {
        isOffline = true;
        roster.all().forEach(advance);
      });
      onAbort(signal, () => [unsubscribe(), cancel()]);
      keepInventory({ ...around, signal, onList: takeStock, onHint: (uid) => roster.get(uid)?.worker?.hint() });
    },
    feed: (source) => ({
      put: (manifest) => read(manifest).forEach((pod) => put(source, pod)),
      remove(manifest) {
        for (const pod of read(manifest)) {
          const entry = roster.get(pod.metadata.uid);
          // Its last version may carry a shorter grace period.
          if (entry?.knownFrom === 'source' && pod.metadata.deletionTimestamp) entry.pod = pod;
          if (entry) dismiss(entry);
        }
      },
      replace(manifests) {
        const pods = manifests.flatMap(read);
        const kept = new Set(pods.map(({ metadata }) => metadata.uid));
        for (const entry of roster.all())
          if (entry.source === source && !kept.has(entry.pod.metadata.uid)) dismiss(entry);
        // When there is not room for all, the oldest are admitted.
        const created = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? '') || 0;
        for (const pod of pods.sort((a, b) => created(a) - created(b))) put(source, pod);
        reported.add(source);
        dismissOrphans();
      },
    }),
    isGone: (uid) => hasInventory && hasReported() && !roster.get(uid),
    async terminateAll({ graceSeconds } = {}) {
      isClosing = true;
      const own = roster.all().filter((entry) => entry.knownFrom !== 'runtime' || entry.dismissal);
      for (const entry of own) dismiss(entry, graceSeconds);
      if (!hasInventory) own.forEach(drop);
      else if (own.length > 0) await new Promise<void>((resolve) => awaitingEmpty.push(resolve));
    },
    scheduleProbes: (uid, request) => roster.get(uid)?.worker?.scheduleProbes(request) ?? { drain() {}, stop() {} },
    restartContainers: (uid, request) => roster.get(uid)?.worker?.restartContainers(request),
    evictPod: async (uid, eviction) => roster.get(uid)?.worker?.evict(eviction),
    async stop() {
      life.abort();
      for (const resolve of awaitingEmpty.splice(0)) resolve();
      await Promise.all(roster.all().flatMap(({ worker }) => worker?.stop() ?? []));
    },
  };
}
