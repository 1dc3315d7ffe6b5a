import { sleep, type NodeStats, type PluginHost, type PodStats, type Stats } from '@podwright/contracts';
import { DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import { IMAGE_GC } from '../images/image-gc';
import { evict, isCritical, removeDeadContainers, type Victim } from '../victims';
import { decideEviction } from './decide';
import type { EvictionDecision, EvictionInput } from './decision';
import type { EvictionPolicy, PressureCondition, Threshold } from './policy';

/** Some of the node's signals. Memory and disks are watched apart, so that a slow disk never delays a memory eviction. */
export interface Gauges {
  readNode(): Promise<{ node: Partial<NodeStats>; isImageFsSeparate?: boolean }>;
  readPods(uids: string[]): Promise<PodStats[]>;
  /** The wait before the next reading. */
  periodMs(decision: EvictionDecision): number;
  /** Frees what it can without evicting a pod. */
  reclaim?(threshold: Threshold, isEnough: () => Promise<boolean>): Promise<void>;
  /** Frees what an evicted pod leaves behind. */
  afterEviction?(uid: string): Promise<void>;
}

/** Faster than most machines can fill memory, so the next reading comes before the margin is gone. */
const FILL_BYTES_PER_MS = 2 * 2 ** 20;
const SHORTEST_PERIOD_MS = 100;
const LONGEST_PERIOD_MS = 950;
const DISK_PERIOD_MS = 10_000;
/** An evicted pod that is not gone this long after its grace period no longer holds up the next eviction. */
const CLEANUP_TIMEOUT_MS = 30_000;
/** The pods that an agent adopts come into view one by one, and a choice among the first few could be wrong. */
const ADOPTION_WAIT_MS = 2000;
const NO_VICTIM_RETRY_MS = 1000;
const EVENT_PERIOD_MS = 10_000;

export function kernelGauges({ signal }: PluginHost, stats: Stats, excludePageCache?: boolean): Gauges {
  return {
    async readNode() {
      const { node, pods } = stats.memory({ excludePageCache });
      return { node: { memory: node, systemContainers: [{ name: 'pods', memory: pods }], rlimit: stats.rlimit() } };
    },
    readPods: async (pods) =>
      (await stats.summary({ pods, onlyCpuAndMemory: true, excludePageCache, maxAgeMs: 0, signal })).pods,
    periodMs: ({ due, memoryMarginBytes }) =>
      Math.max(SHORTEST_PERIOD_MS, due ? 0 : Math.min(LONGEST_PERIOD_MS, memoryMarginBytes / FILL_BYTES_PER_MS)),
  };
}

export function diskGauges(host: PluginHost, stats: Stats): Gauges {
  const { clock, signal } = host;
  let holdsImages: (threshold: Threshold) => boolean = () => true;
  return {
    async readNode() {
      const asked = clock.now();
      const { nodeFs, imageFs, isImageFsSeparate } = await stats.fileSystems(signal);
      holdsImages = ({ fileSystem }) => fileSystem === 'imagefs' || !isImageFsSeparate;
      // A disk that does not answer gives its last figure, which may be from before space was freed.
      const [fs, images] = [nodeFs, imageFs].map((each) => (each && Date.parse(each.time) >= asked ? each : undefined));
      return { node: { fs, runtime: { imageFs: images } }, isImageFsSeparate };
    },
    readPods: async (pods) => (await stats.summary({ pods, maxDiskAgeMs: DISK_PERIOD_MS / 2, signal })).pods,
    periodMs: () => DISK_PERIOD_MS,
    async reclaim(threshold, isEnough) {
      await removeDeadContainers(host, (uid) => host.pods.get(uid)?.stage === 'finished');
      if (holdsImages(threshold)) await host.find(IMAGE_GC)?.removeUnused(isEnough);
    },
    afterEviction: (uid) => removeDeadContainers(host, (each) => each === uid),
  };
}

export interface Monitor {
  /** Reads the signals, and reports the conditions. */
  measure(): Promise<unknown>;
  /** Also acts on a threshold. Resolves to the wait before the next round. */
  round(): Promise<number>;
}

/** Evicts one pod at a time, and measures again after each. */
export function createMonitor(
  host: PluginHost,
  gauges: Gauges,
  { policy, onConditions }: { policy: EvictionPolicy; onConditions: (conditions: PressureCondition[]) => void },
): Monitor {
  const { clock } = host;
  /** The pods that were evicted lately, and until when each holds up the next. */
  const stopping = new Map<string, { isHard: boolean; waitUntil: number }>();
  let previous: EvictionDecision | undefined;
  let nextAttemptAt = clock.monotonic() + ADOPTION_WAIT_MS;
  let nextEventAt = -Infinity;

  async function measure(pods?: EvictionInput['pods'], podStats?: PodStats[]): Promise<EvictionDecision> {
    const { node, isImageFsSeparate } = await gauges.readNode();
    const time = { now: clock.now(), monotonic: clock.monotonic() };
    previous = decideEviction({
      policy,
      summary: { node, pods: podStats },
      pods,
      isImageFsSeparate,
      previous,
      ...time,
    });
    onConditions(previous.conditions);
    return previous;
  }

  /** A hard threshold does not wait out the grace period of a soft eviction, and may cut it short. */
  const outranks = (threshold: Threshold, eviction: { isHard: boolean }): boolean =>
    threshold.isHard && !eviction.isHard;

  const mayAct = (threshold: Threshold): boolean =>
    clock.monotonic() >= nextAttemptAt &&
    [...stopping.values()].every(
      (eviction) => outranks(threshold, eviction) || clock.monotonic() >= eviction.waitUntil,
    );

  function candidatesFor(threshold: Threshold): NonNullable<EvictionInput['pods']> {
    return host.pods.list().filter((view) => {
      const eviction = stopping.get(view.pod.metadata.uid);
      return view.stage !== 'finished' && !isCritical(view) && (!eviction || outranks(threshold, eviction));
    });
  }

  async function relieve(threshold: Threshold): Promise<void> {
    if (clock.monotonic() >= nextEventAt) {
      nextEventAt = clock.monotonic() + EVENT_PERIOD_MS;
      const message = `Attempting to reclaim ${threshold.resource}`;
      host.recordNodeEvent({ type: 'Warning', reason: 'EvictionThresholdMet', message });
    }
    const isRelieved = async (): Promise<boolean> => !(threshold.name in (await measure()).metSince);
    await gauges.reclaim?.(threshold, isRelieved);
    if (gauges.reclaim && (await isRelieved())) return;

    const podStats = await gauges.readPods(candidatesFor(threshold).map(({ pod }) => pod.metadata.uid));
    const { due, victim } = await measure(candidatesFor(threshold), podStats);
    if (due && victim && mayAct(due.threshold) && !host.signal.aborted) void stop(victim, due.threshold);
    else nextAttemptAt = clock.monotonic() + NO_VICTIM_RETRY_MS;
  }

  async function stop(victim: Victim, { isHard }: Threshold): Promise<void> {
    const { metadata, spec } = victim.pod;
    const graceSeconds = Math.min(
      victim.eviction.graceSeconds ?? Infinity,
      spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
    );
    stopping.set(metadata.uid, { isHard, waitUntil: clock.monotonic() + graceSeconds * 1000 + CLEANUP_TIMEOUT_MS });
    await evict(host, victim);
    await gauges.afterEviction?.(metadata.uid);
    // The directory may still show it as running.
    stopping.set(metadata.uid, { isHard: true, waitUntil: -Infinity });
    await sleep(clock, CLEANUP_TIMEOUT_MS, host.signal).catch(() => {});
    stopping.delete(metadata.uid);
  }

  return {
    measure: () => measure(),
    async round() {
      const { due } = await measure();
      if (due && mayAct(due.threshold)) await relieve(due.threshold);
      return gauges.periodMs(previous!);
    },
  };
}
