import { totalmem } from 'node:os';
import type { Container, Pod, ResourceLimits } from '@podwright/contracts';
import { amountOf, containersOf, parseQuantity, podAmountOf, qosClassOf } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import type { PodSetupOptions } from '../options';

export const DEFAULT_CPU_PERIOD_MICROS = 100_000;
const SYSTEM_CRITICAL_PRIORITY = 2_000_000_000;
const OOM_SCORE = { Guaranteed: -997, BestEffort: 1000 };

const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

/** The kernel's range is 2 to 2^18, and 1024 stands for a core. */
export function cpuShares(millicores: number): number {
  return clamp(Math.floor((millicores * 1024) / 1000), 2, 2 ** 18);
}

/** The kernel takes no quota under a millisecond. */
export function cpuQuota(millicores: number, options: PodSetupOptions): ResourceLimits {
  const { cpuQuota: enforced = true, cpuQuotaPeriodMicros: cpuPeriodMicros = DEFAULT_CPU_PERIOD_MICROS } = options;
  if (!enforced || millicores === 0) return {};
  return { cpuQuotaMicros: Math.max(Math.floor((millicores * cpuPeriodMicros) / 1000), 1000), cpuPeriodMicros };
}

/** Zero, for no limit, unless the pod sets one or every container does. */
export function podLimitOf(pod: Pod, name: 'cpu' | 'memory'): number {
  const isLimited = ({ resources }: Pick<Container, 'resources'>): boolean => amountOf(resources, 'limits', name) > 0;
  const everyOne = containersOf(pod).every(({ container, role }) => role === 'ephemeral' || isLimited(container));
  return everyOne || isLimited(pod.spec) ? podAmountOf(pod, 'limits', name) : 0;
}

/** In bytes, for a resource such as `hugepages-2Mi`. */
export function hugePageSizeOf(resource: string): number | undefined {
  const size = /^hugepages-(\d+([KMG]i)?)$/.exec(resource)?.[1];
  return size === undefined ? undefined : parseQuantity(size);
}

/** For each size that the node has pages of, or that is asked for. Who asks for none gets none. */
export function hugePageLimits(
  { runtime, allocatable }: SetupDeps,
  limitOf: (resource: string) => number,
  asked: string[] = [],
): Record<string, number> | undefined {
  const limits = [...new Set([...Object.keys(allocatable), ...asked])].flatMap((resource) => {
    const size = hugePageSizeOf(resource);
    if (!size || (!limitOf(resource) && !amountOf({ limits: allocatable }, 'limits', resource))) return [];
    const power = size >= 2 ** 30 ? 3 : size >= 2 ** 20 ? 2 : 1;
    return [[`${size / 1024 ** power}${' KMG'[power]}B`, limitOf(resource)] as const];
  });
  return runtime.capabilities.hugePages && limits.length > 0 ? Object.fromEntries(limits) : undefined;
}

export function containerResources(deps: SetupDeps, pod: Pod, container: Container): ResourceLimits {
  if (!deps.runtime.capabilities.resourceLimits) return {};
  const limit = (name: string): number =>
    amountOf(container.resources, 'limits', name) || amountOf(pod.spec.resources, 'limits', name);
  const hugePages = hugePageLimits(
    deps,
    limit,
    Object.keys({ ...pod.spec.resources?.limits, ...container.resources?.limits }),
  );
  return {
    cpuShares: cpuShares(amountOf(container.resources, 'requests', 'cpu')),
    ...cpuQuota(limit('cpu'), deps.options),
    memoryBytes: limit('memory') || undefined,
    oomScoreAdjust: oomScoreAdjust(pod, container, totalmem()),
    ...(hugePages && { hugePages }),
  };
}

/** The more of the machine's memory a burstable container has asked for, the later the kernel picks it. */
export function oomScoreAdjust(pod: Pod, container: Container, machineBytes: number): number {
  const { priorityClassName, priority = SYSTEM_CRITICAL_PRIORITY, containers } = pod.spec;
  if (priorityClassName === 'system-node-critical' && priority >= SYSTEM_CRITICAL_PRIORITY) return OOM_SCORE.Guaranteed;
  const qos = qosClassOf(pod);
  if (qos !== 'Burstable') return OOM_SCORE[qos];

  const requestOf = ({ resources }: Pick<Container, 'resources'>): number => amountOf(resources, 'requests', 'memory');
  const all = containersOf(pod).filter(({ role }) => role !== 'ephemeral');
  const unclaimed = requestOf(pod.spec) - all.reduce((sum, each) => sum + requestOf(each.container), 0);
  const isSidecar = all.some((each) => each.role === 'sidecar' && each.container.name === container.name);
  // A sidecar must not go before the containers that it serves.
  const own = Math.max(requestOf(container), isSidecar ? Math.min(...containers.map(requestOf)) : 0);
  const request = own + Math.max(0, unclaimed) / all.length;
  return clamp(1000 - Math.floor((1000 * request) / machineBytes), 1000 + OOM_SCORE.Guaranteed, 999);
}
