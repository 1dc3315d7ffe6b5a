import type { PodManifest, QosClass, ResourceRequirements } from '@podwright/contracts';
import { containersOf } from './containers';
import { parseQuantity } from './quantity';

/** Whether the name has a domain, as `example.com/widget` has, and so is not one that the node itself measures. */
export const isExtendedResource = (name: string): boolean => name.includes('/');

/** A request or limit as a whole number: millicores for `cpu`, bytes or units for the rest. Zero if it is not set. */
export function amountOf(
  resources: ResourceRequirements | undefined,
  side: 'requests' | 'limits',
  name: string,
): number {
  return Math.ceil(parseQuantity(resources?.[side]?.[name] ?? 0, name === 'cpu' ? -3 : 0));
}

/** The most that the pod asks for at any one time, with its overhead, in the units of `amountOf`. */
export function podAmountOf(pod: PodManifest, side: 'requests' | 'limits', name: string): number {
  let running = 0;
  let peakOfInit = 0;
  for (const { container, role } of containersOf(pod)) {
    const amount = amountOf(container.resources, side, name);
    if (role === 'init') peakOfInit = Math.max(peakOfInit, running + amount);
    else running += amount;
  }
  const total = amountOf(pod.spec.resources, side, name) || Math.max(running, peakOfInit);
  // Overhead raises a limit, but does not make one where there was none.
  return side === 'limits' && total === 0 ? 0 : total + amountOf({ requests: pod.spec.overhead }, 'requests', name);
}

export function qosClassOf(pod: PodManifest): QosClass {
  const own = pod.spec.resources;
  const containers = containersOf(pod).filter(({ role }) => role !== 'ephemeral');
  const all = own?.requests || own?.limits ? [own] : containers.map(({ container }) => container.resources);
  const pairs = all.flatMap((resources) =>
    ['cpu', 'memory'].map((name) => [amountOf(resources, 'requests', name), amountOf(resources, 'limits', name)]),
  );
  if (pairs.every(([request, limit]) => !request && !limit)) return 'BestEffort';
  return pairs.every(([request, limit]) => limit && request === limit) ? 'Guaranteed' : 'Burstable';
}
