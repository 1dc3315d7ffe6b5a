import { PodwrightError, type FsStats, type MemoryStats, type NodeStats, type Quantity } from '@podwright/contracts';
import { closestName, DEFAULT_HARD_THRESHOLDS, parseThreshold } from '@podwright/pod-model';
import { IMMEDIATE_GRACE_SECONDS } from '../victims';

/** KubeletConfiguration's `eviction*` fields. Each map is by signal, and an amount is a quantity or a percentage. */
export interface EvictionSettings {
  /** Replaces all of the kubelet's defaults. */
  hard?: Record<string, Quantity>;
  soft?: Record<string, Quantity>;
  /** Each soft threshold needs one. */
  softGracePeriodMs?: Record<string, number>;
  /** How far above a threshold that was met the signal must rise. */
  minimumReclaim?: Record<string, Quantity>;
  /** How long a condition outlasts its cause. Defaults to five minutes. */
  pressureTransitionPeriodMs?: number;
  /** Caps the grace period of a soft eviction. A negative one leaves the pod's own. */
  maxPodGraceSeconds?: number;
}

export type PressureCondition = 'MemoryPressure' | 'DiskPressure' | 'PIDPressure';
export type Resource = 'memory' | 'ephemeral-storage' | 'inodes' | 'pids';

export interface Reading {
  time: string;
  available: number;
  capacity: number;
}

export interface Signal {
  condition: PressureCondition;
  resource: Resource;
  fileSystem?: 'nodefs' | 'imagefs';
  read(node: Partial<NodeStats>): Reading | undefined;
}

/** An amount of a signal whose whole is `capacity`. */
type Amount = (capacity: number) => number;

export interface Threshold extends Signal {
  /** Such as `hard memory.available`. */
  name: string;
  isHard: boolean;
  level: Amount;
  minimumReclaim: Amount;
  /** How long it must be met before a pod is evicted. */
  gracePeriodMs: number;
  podGraceSeconds?: number;
}

export interface EvictionPolicy {
  /** In the order that they are acted on: hard before soft, and memory first. */
  thresholds: Threshold[];
  transitionPeriodMs: number;
}

/** A file system with no fixed number of inodes, such as btrfs, reports zero of zero. */
const reading = (time?: string, available?: number, capacity?: number): Reading | undefined =>
  time && available !== undefined && capacity ? { time, available, capacity } : undefined;

function memorySignal(of: (node: Partial<NodeStats>) => MemoryStats | undefined): Signal {
  const read: Signal['read'] = (node) => {
    const { time, availableBytes, workingSetBytes = 0 } = of(node) ?? {};
    return reading(time, availableBytes, (availableBytes ?? 0) + workingSetBytes);
  };
  return { condition: 'MemoryPressure', resource: 'memory', read };
}

function diskSignal(fileSystem: 'nodefs' | 'imagefs', resource: 'ephemeral-storage' | 'inodes'): Signal {
  const read: Signal['read'] = (node) => {
    const fs: Partial<FsStats> = (fileSystem === 'nodefs' ? node.fs : node.runtime?.imageFs) ?? {};
    return resource === 'inodes'
      ? reading(fs.time, fs.inodesFree, fs.inodes)
      : reading(fs.time, fs.availableBytes, fs.capacityBytes);
  };
  return { condition: 'DiskPressure', resource, fileSystem, read };
}

const SIGNALS: Record<string, Signal> = {
  'memory.available': memorySignal((node) => node.memory),
  'allocatableMemory.available': memorySignal(
    (node) => node.systemContainers?.find(({ name }) => name === 'pods')?.memory,
  ),
  'pid.available': {
    condition: 'PIDPressure',
    resource: 'pids',
    read: ({ rlimit }) => rlimit && reading(rlimit.time, rlimit.maxpid - rlimit.curproc, rlimit.maxpid),
  },
  'nodefs.available': diskSignal('nodefs', 'ephemeral-storage'),
  'nodefs.inodesFree': diskSignal('nodefs', 'inodes'),
  'imagefs.available': diskSignal('imagefs', 'ephemeral-storage'),
  'imagefs.inodesFree': diskSignal('imagefs', 'inodes'),
};

// The kubelet takes the last two, and ignores them.
const SIGNAL_NAMES = [...Object.keys(SIGNALS), 'containerfs.available', 'containerfs.inodesFree'];

const invalid = (message: string): PodwrightError => new PodwrightError('invalid-config', message);

function checkSignals(field: string, bySignal: object): void {
  const unknown = Object.keys(bySignal).find((name) => !SIGNAL_NAMES.includes(name));
  if (unknown === undefined) return;
  const meant = closestName(unknown, SIGNAL_NAMES);
  const advice = meant ? `Did you mean ${meant}?` : `Use one of ${Object.keys(SIGNALS).join(', ')}.`;
  throw invalid(`${field}: ${JSON.stringify(unknown)} is not a signal. ${advice}`);
}

/** The hard threshold of the node's memory holds for the cgroup of all pods too. */
function withAllocatable(bySignal: Record<string, Quantity>): Record<string, Quantity | undefined> {
  return { 'allocatableMemory.available': bySignal['memory.available'], ...bySignal };
}

/** Checks the settings, and throws `invalid-config` for the first that is wrong. */
export function evictionPolicy(settings: EvictionSettings = {}): EvictionPolicy {
  const { hard = DEFAULT_HARD_THRESHOLDS, soft = {}, softGracePeriodMs = {}, minimumReclaim = {} } = settings;
  const { pressureTransitionPeriodMs = 300_000, maxPodGraceSeconds = 0 } = settings;
  checkSignals('evictionHard', hard);
  checkSignals('evictionSoft', soft);
  checkSignals('evictionSoftGracePeriod', softGracePeriodMs);
  checkSignals('evictionMinimumReclaim', minimumReclaim);
  const softPodGrace = maxPodGraceSeconds < 0 ? undefined : Math.max(IMMEDIATE_GRACE_SECONDS, maxPodGraceSeconds);

  const thresholdsOf = (levels: Record<string, Quantity | undefined>, isHard: boolean): Threshold[] =>
    Object.entries(SIGNALS).flatMap(([name, signal]) => {
      const level = levels[name];
      // Both mean "never" to the kubelet.
      if (level === undefined || level === '0%' || level === '100%') return [];
      const gracePeriodMs = isHard ? 0 : softGracePeriodMs[name];
      if (gracePeriodMs === undefined || gracePeriodMs < 0) {
        throw invalid(`evictionSoft has ${name}, so evictionSoftGracePeriod needs a duration for it, such as 1m30s.`);
      }
      return {
        ...signal,
        name: `${isHard ? 'hard' : 'soft'} ${name}`,
        isHard,
        level: parseThreshold(`${isHard ? 'evictionHard' : 'evictionSoft'}["${name}"]`, level),
        minimumReclaim: parseThreshold(`evictionMinimumReclaim["${name}"]`, withAllocatable(minimumReclaim)[name] ?? 0),
        gracePeriodMs,
        podGraceSeconds: isHard ? IMMEDIATE_GRACE_SECONDS : softPodGrace,
      };
    });

  return {
    thresholds: [...thresholdsOf(withAllocatable(hard), true), ...thresholdsOf(soft, false)],
    transitionPeriodMs: pressureTransitionPeriodMs,
  };
}
