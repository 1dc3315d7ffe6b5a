import { serviceKey } from './services';
import type { VolumeStats } from './volume-stats';
import type { PodRef } from './wire/meta';

// The kubelet's Summary API, in wire form. A figure that is not known is left out, and never given as zero.

export interface Measured {
  /** When the figures were read, in RFC 3339 with milliseconds. One that could not be read again keeps its old time. */
  time: string;
}

export interface CpuStats extends Measured {
  /** The recent rate, in billionths of a core. */
  usageNanoCores?: number;
  usageCoreNanoSeconds: number;
}

export interface MemoryStats extends Measured {
  /** The limit, or the node's capacity, less the working set. Absent with no limit. */
  availableBytes?: number;
  usageBytes?: number;
  /** Usage less inactive page cache. */
  workingSetBytes: number;
  rssBytes?: number;
  pageFaults?: number;
  majorPageFaults?: number;
}

export interface SwapStats extends Measured {
  swapAvailableBytes?: number;
  swapUsageBytes: number;
}

export interface InterfaceStats {
  name: string;
  rxBytes: number;
  rxErrors: number;
  txBytes: number;
  txErrors: number;
}

/** Its own fields are those of `eth0`. */
export interface NetworkStats extends Measured, Partial<InterfaceStats> {
  interfaces: InterfaceStats[];
}

/** `usedBytes` and `inodesUsed` are the subject's own. The rest describe the file system that it is on. */
export interface FsStats extends Measured {
  availableBytes?: number;
  capacityBytes?: number;
  usedBytes?: number;
  inodes?: number;
  inodesFree?: number;
  inodesUsed?: number;
}

export interface RlimitStats extends Measured {
  maxpid: number;
  curproc: number;
}

export interface ContainerStats {
  name: string;
  startTime?: string;
  cpu?: CpuStats;
  memory?: MemoryStats;
  swap?: SwapStats;
  /** Its writable layer. */
  rootfs?: FsStats;
  logs?: FsStats;
}

export interface PodStats {
  podRef: PodRef;
  startTime?: string;
  /** Those that run. */
  containers: ContainerStats[];
  /** Those of the pod's cgroup. Without one, the sums of its containers'. */
  cpu?: CpuStats;
  memory?: MemoryStats;
  swap?: SwapStats;
  network?: NetworkStats;
  volume?: (VolumeStats & Measured)[];
  /** Writable layers, logs, and the `emptyDir` and `configMap` volumes that are on disk. */
  'ephemeral-storage'?: FsStats;
  process_stats?: { process_count: number };
}

export interface NodeStats {
  nodeName: string;
  startTime?: string;
  /** `pods` is the cgroup that holds all pods, and `kubelet` the agent's process. */
  systemContainers: ContainerStats[];
  cpu?: CpuStats;
  memory?: MemoryStats;
  swap?: SwapStats;
  network?: NetworkStats;
  /** The file system of the root folder. */
  fs?: FsStats;
  runtime?: { imageFs?: FsStats; containerFs?: FsStats };
  rlimit?: RlimitStats;
}

export interface Summary {
  node: NodeStats;
  /** Those that have a sandbox and are not finished. */
  pods: PodStats[];
}

export interface MemoryOptions {
  /** Leaves active page cache out of each working set too, since the kernel can reclaim it. */
  excludePageCache?: boolean;
}

export interface SummaryOptions extends MemoryOptions {
  /** Touches no disk. */
  onlyCpuAndMemory?: boolean;
  /** Only these pods, by UID. */
  pods?: string[];
  /** How old a shared sample of CPU, memory and network may be. Defaults to a second. */
  maxAgeMs?: number;
  /** The same for layers, logs and volumes, which are walked. Defaults to `volumeStatsAggPeriod`. */
  maxDiskAgeMs?: number;
  signal: AbortSignal;
}

export interface NodeFileSystems {
  /** That of the root folder. */
  nodeFs?: FsStats;
  /** That of images and writable layers. Its `usedBytes` is what the images take. */
  imageFs?: FsStats;
  /** Whether these are two file systems. */
  isImageFsSeparate: boolean;
}

/** Nothing is measured until it is asked for. A call rejects only when its signal aborts. */
export interface Stats {
  /** It waits two seconds at most for a disk or the runtime, and then answers with the figures that it last had. */
  summary(options: SummaryOptions): Promise<Summary>;
  /**
   * The node, and the cgroup that holds all pods, as they are now. It reads a few kernel files and takes no thread,
   * so it may be called many times a second.
   */
  memory(options?: MemoryOptions): { node?: MemoryStats; pods?: MemoryStats };
  /** As it is now, and as cheap as `memory`. */
  rlimit(): RlimitStats | undefined;
  /** Free space and inodes as they are now. It walks no folder. */
  fileSystems(signal: AbortSignal): Promise<NodeFileSystems>;
}

/** Provided by the `stats` plugin. On a runtime without the capability, a summary has no pods. */
export const STATS = serviceKey<Stats>('stats');
