// Turns samples into the wire form of the kubelet's Summary API.
import type {
  ContainerStats,
  DiskUsage,
  FsStats,
  MemoryOptions,
  MemoryStats,
  NetworkStats,
  NodeFileSystems,
  NodeStats,
  PodStats,
  SummaryOptions,
} from '@podwright/contracts';
import { volumeKindOf } from '@podwright/machine';
import type { FileSystem } from './disks';
import type { Memory } from './kernel/cgroups';
import type { NodeDisks } from './node-meter';
import type { Network, PodSample, Timed } from './pod-meter';
import type { Sample } from './sampler';
import type { Usage } from './usage';

type Options = Pick<SummaryOptions, 'excludePageCache' | 'onlyCpuAndMemory'>;

export const toTime = (at: number): string => new Date(at).toISOString();

export function toMemoryStats(memory: Memory, at: number, { excludePageCache }: MemoryOptions): MemoryStats {
  const workingSetBytes = Math.max(0, memory.workingSet - (excludePageCache ? (memory.activeFile ?? 0) : 0));
  return {
    time: toTime(at),
    availableBytes: memory.limit && Math.max(0, memory.limit - workingSetBytes),
    usageBytes: memory.usage,
    workingSetBytes,
    rssBytes: memory.rss,
    pageFaults: memory.pageFaults,
    majorPageFaults: memory.majorPageFaults,
  };
}

function toUsageStats(usage: Usage | undefined, options: Options): Pick<ContainerStats, 'cpu' | 'memory' | 'swap'> {
  if (!usage) return {};
  const { at, cpu, memory, nanoCores } = usage;
  const time = toTime(at);
  const { swap, swapLimit } = memory ?? {};
  return {
    cpu: cpu && { time, usageNanoCores: nanoCores, usageCoreNanoSeconds: cpu.nanoseconds },
    memory: memory && toMemoryStats(memory, at, options),
    swap:
      swap === undefined
        ? undefined
        : { time, swapAvailableBytes: swapLimit && Math.max(0, swapLimit - swap), swapUsageBytes: swap },
  };
}

function toNetworkStats({ at, interfaces: read }: Network): NetworkStats {
  const interfaces = read.map(({ name, receive, transmit }) => ({
    name,
    rxBytes: receive.bytes,
    rxErrors: receive.errors,
    txBytes: transmit.bytes,
    txErrors: transmit.errors,
  }));
  return { time: toTime(at), ...interfaces.find(({ name }) => name === 'eth0'), interfaces };
}

/** What something takes, beside the size of the file system that it is on. */
function toFsStats({ at, usedBytes, inodesUsed }: Timed<Partial<DiskUsage>>, on?: FileSystem): FsStats {
  const { availableBytes, capacityBytes, inodes, inodesFree } = on ?? {};
  return { time: toTime(at), availableBytes, capacityBytes, usedBytes, inodes, inodesFree, inodesUsed };
}

export function toFileSystems({ nodeFs, imageFs, images }: NodeDisks): NodeFileSystems {
  return {
    nodeFs: nodeFs && toFsStats(nodeFs, nodeFs),
    imageFs: imageFs && toFsStats({ ...images, at: imageFs.at }, imageFs),
    isImageFsSeparate: nodeFs !== undefined && imageFs !== undefined && nodeFs.device !== imageFs.device,
  };
}

/** The sum of the parts, as old as the oldest. Nothing during the first walk: the slowest pod would look the smallest. */
export function ephemeralStorageOf({
  pod,
  containers,
  localVolumes,
  hostsFile,
}: PodSample): Timed<DiskUsage> | undefined {
  if (!hostsFile) return undefined;
  const onDisk = (pod.spec.volumes ?? []).filter((volume) => {
    const kind = volumeKindOf(volume);
    return kind === 'configMap' || (kind === 'emptyDir' && !volume.emptyDir?.medium);
  });
  const parts = [
    hostsFile,
    ...onDisk.map(({ name }) => localVolumes.get(name)),
    ...containers.flatMap(({ layer, logs }) => [layer, logs]),
  ].filter((part) => part !== undefined);
  return {
    at: Math.min(...parts.map(({ at }) => at)),
    usedBytes: parts.reduce((sum, { usedBytes }) => sum + usedBytes, 0),
    inodesUsed: parts.reduce((sum, { inodesUsed = 0 }) => sum + inodesUsed, 0),
  };
}

function toVolumeStats({ localVolumes, otherVolumes }: PodSample, nodeFs?: FileSystem): PodStats['volume'] {
  const volumes = [
    ...[...localVolumes].map(([name, usage]) => ({ ...toFsStats(usage, 'device' in usage ? usage : nodeFs), name })),
    ...(otherVolumes?.volumes.map((volume) => ({ time: toTime(otherVolumes.at), ...volume })) ?? []),
  ];
  return volumes.length > 0 ? volumes : undefined;
}

export function toPodStats(sample: PodSample, { nodeFs, imageFs }: NodeDisks, options: Options): PodStats {
  const { pod, usage, network, processes } = sample;
  const { name, namespace, uid } = pod.metadata;
  const isFull = !options.onlyCpuAndMemory;
  const ephemeral = ephemeralStorageOf(sample);
  return {
    podRef: { name, namespace, uid },
    startTime: pod.status?.startTime,
    containers: sample.containers.map(({ name, startedAt, usage, layer, logs }) => ({
      name,
      startTime: startedAt === undefined ? undefined : toTime(startedAt),
      ...toUsageStats(usage, options),
      ...(isFull && { rootfs: layer && toFsStats(layer, imageFs), logs: logs && toFsStats(logs, nodeFs) }),
    })),
    ...toUsageStats(usage, options),
    process_stats: processes === undefined ? undefined : { process_count: processes },
    ...(isFull && {
      network: network && toNetworkStats(network),
      volume: toVolumeStats(sample, nodeFs),
      'ephemeral-storage': ephemeral && toFsStats(ephemeral, nodeFs),
    }),
  };
}

export function toNodeStats(node: Sample['node'], options: Options): Omit<NodeStats, 'nodeName'> {
  const { nodeFs, imageFs } = toFileSystems(node);
  return {
    systemContainers: [
      { name: 'kubelet', startTime: toTime(performance.timeOrigin), ...toUsageStats(node.agent, options) },
      ...(node.pods ? [{ name: 'pods', ...toUsageStats(node.pods, options) }] : []),
    ],
    ...toUsageStats(node.usage, options),
    ...(!options.onlyCpuAndMemory && {
      network: toNetworkStats(node.network),
      fs: nodeFs,
      runtime: imageFs && { imageFs, containerFs: imageFs },
    }),
  };
}
