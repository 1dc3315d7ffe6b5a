import type { ContainerStats, FsStats, Pod, PodStats } from '@podwright/contracts';
import { amountOf, containersOf, containerStatusesOf, podAmountOf } from '@podwright/pod-model';
import { formatBytes, formatMeasured, formatQuantity, ifFresh, MAX_AGE_MS, MAX_WALK_AGE_MS, sum } from '../figures';
import { isCritical, priorityOf, type Victim } from '../victims';
import type { EvictionInput, MetThreshold } from './decision';
import type { Resource, Threshold } from './policy';

interface Usage {
  pod: Pod;
  stats: PodStats;
  used: number;
  requested: number;
}

/** How long a choice waits for a running pod's figure. That pod may be the cause, and then others would go in vain. */
const MEASUREMENT_WAIT_MS: Record<Resource, number> = {
  memory: 5000,
  pids: 5000,
  'ephemeral-storage': 60_000,
  inodes: 60_000,
};

const canBeRequested = (resource: Resource): boolean => resource === 'memory' || resource === 'ephemeral-storage';
const isRunning = ({ status }: Pod): boolean => containerStatusesOf(status ?? {}).some(({ state }) => state.running);
const isOverRequest = ({ used, requested }: Usage): boolean => used > requested;

/** Those above their request first, then the lowest priority, then the largest excess. */
const byRank = (a: Usage, b: Usage): number =>
  Number(isOverRequest(b)) - Number(isOverRequest(a)) ||
  priorityOf(a.pod) - priorityOf(b.pod) ||
  b.used - b.requested - (a.used - a.requested);

/** What the pod takes of the threshold's resource. Nothing if that is not known. */
function usageOf(stats: PodStats, { resource, fileSystem }: Threshold, input: EvictionInput): number | undefined {
  if (resource === 'memory') return ifFresh(stats.memory, input.now, MAX_AGE_MS)?.workingSetBytes;
  if (resource === 'pids') return ifFresh(stats.memory, input.now, MAX_AGE_MS) && stats.process_stats?.process_count;
  const amount = (fs?: FsStats): number | undefined => (resource === 'inodes' ? fs?.inodesUsed : fs?.usedBytes);
  const total = amount(ifFresh(stats['ephemeral-storage'], input.now, MAX_WALK_AGE_MS));
  if (total === undefined || !input.isImageFsSeparate) return total;
  const inLayers = sum(stats.containers.map(({ rootfs }) => amount(rootfs)));
  return fileSystem === 'imagefs' ? inLayers : total - inLayers;
}

/** The pod that ranks first among those that are measured, use some of the resource, and are not critical. */
export function chooseVictim(due: MetThreshold, input: EvictionInput): Victim | undefined {
  const { threshold } = due;
  const { resource } = threshold;
  const statsByUid = new Map(input.summary.pods?.map((stats) => [stats.podRef.uid, stats]));
  const usages: Usage[] = [];
  for (const { pod } of input.pods?.filter((candidate) => !isCritical(candidate)) ?? []) {
    const stats = statsByUid.get(pod.metadata.uid);
    const used = stats && usageOf(stats, threshold, input);
    if (used === undefined && isRunning(pod) && due.overdueMs < MEASUREMENT_WAIT_MS[resource]) return undefined;
    const requested = canBeRequested(resource) ? podAmountOf(pod, 'requests', resource) : 0;
    if (stats && used) usages.push({ pod, stats, used, requested });
  }
  const [first, second] = usages.sort(byRank);
  if (!first) return undefined;
  const message = messageFor(due, first);
  return {
    pod: first.pod,
    eviction: { reason: 'Evicted', message, disruptionTarget: true, graceSeconds: threshold.podGraceSeconds },
    explanation: explain(threshold, first, second, usages.length),
  };
}

function messageFor({ threshold: { resource }, level, available }: MetThreshold, { pod, stats }: Usage): string {
  const usedBy = ({ memory, rootfs, logs }: ContainerStats): number =>
    resource === 'memory' ? (memory?.workingSetBytes ?? 0) : sum([rootfs?.usedBytes, logs?.usedBytes]);
  const offenders = (canBeRequested(resource) ? containersOf(pod) : []).flatMap(
    ({ container: { name, resources } }) => {
      const used = sum(stats.containers.filter((each) => each.name === name).map(usedBy));
      if (used <= amountOf(resources, 'requests', resource)) return [];
      const request = resources?.requests?.[resource] ?? 0;
      return `Container ${name} was using ${formatMeasured(used)}, request is ${request}, has larger consumption of ${resource}. `;
    },
  );
  const figures = `Threshold quantity: ${formatQuantity(level)}, available: ${formatMeasured(available)}. `;
  return `The node was low on resource: ${resource}. ${figures}${offenders.join('')}`;
}

function explain({ name, resource }: Threshold, first: Usage, second: Usage | undefined, count: number): string {
  const figures = ({ pod, used, requested }: Usage): string => {
    const use = canBeRequested(resource)
      ? `${formatBytes(used)} with a request of ${formatBytes(requested)}`
      : `${used} ${resource}`;
    return `${use}, at priority ${priorityOf(pod)}`;
  };
  if (!second) return `The only pod that could be evicted for ${name}: it used ${figures(first)}.`;
  return `First of ${count} pods for ${name}: it used ${figures(first)}. The next used ${figures(second)}.`;
}
