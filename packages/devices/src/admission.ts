import type { AdmissionContext, Rejection } from '@podwright/contracts';
import { podAmountOf } from '@podwright/pod-model';
import type { Inventory, Resource } from './inventory';
import { allocationsOf, idsOf } from './records';
import { extendedResourcesOf } from './requests';

/** In the kubelet's words. */
export const allocationFailed = (why: string): Rejection => ({
  reason: 'UnexpectedAdmissionError',
  message: `Allocate failed due to ${why}, which is unexpected`,
});

export const tooFew = (name: string, wanted: number, free: number): string =>
  `requested number of devices unavailable for ${name}. Requested: ${wanted}, Available: ${Math.max(free, 0)}`;

/**
 * Has the last word on devices. The node's own check, which counts requests against what is allocatable, would refuse
 * a pod whose plugin has yet to register, and would count a pod's unhealthy device against the healthy ones.
 */
export function admit(
  soFar: Rejection | undefined,
  context: AdmissionContext,
  { resources }: Inventory,
): Rejection | undefined {
  const wanted = [...extendedResourcesOf(context.pod)].filter((name) => resources.has(name));
  if (wanted.length === 0 || (soFar && !soFar.shortfall)) return soFar;
  for (const name of wanted) {
    const why = shortageOf(name, podAmountOf(context.pod, 'limits', name), resources.get(name)!, context);
    if (why) return allocationFailed(why);
  }
  const others = Object.entries(soFar?.shortfall ?? {}).filter(([name]) => !resources.has(name));
  return soFar && others.length > 0 ? { ...soFar, shortfall: Object.fromEntries(others) } : undefined;
}

function shortageOf(
  name: string,
  count: number,
  { state, healthy }: Resource,
  { admitted, host }: AdmissionContext,
): string | undefined {
  if (state === 'awaited') return undefined;
  if (healthy.size === 0) return `no healthy devices present; cannot allocate unhealthy devices ${name}`;
  let free = healthy.size;
  for (const other of admitted) {
    const held = allocationsOf(host, other.metadata.uid)[name];
    free -= held ? idsOf(held).filter((id) => healthy.has(id)).length : podAmountOf(other, 'limits', name);
  }
  return free < count ? tooFew(name, count, free) : undefined;
}
