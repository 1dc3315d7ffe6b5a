import type { Pod, Rejection } from '@podwright/contracts';
import { containersOf, podAmountOf } from '@podwright/pod-model';

/** What a pod takes from the node. */
export interface Demand {
  /** In the units of `amountOf`. */
  amountOf(resource: string): number;
  /** By protocol and port, the addresses that it binds. */
  hostPorts: Map<string, Set<string>>;
}

const ANY_ADDRESS = '0.0.0.0';

// Every admission adds up all the pods before it, so each one's quantities are parsed only once.
const demands = new WeakMap<Pod['spec'], Demand>();

export function demandOf(pod: Pod): Demand {
  if (!demands.has(pod.spec)) {
    const amounts = new Map([['pods', 1]]);
    demands.set(pod.spec, {
      amountOf(name) {
        if (!amounts.has(name)) amounts.set(name, podAmountOf(pod, 'requests', name));
        return amounts.get(name)!;
      },
      hostPorts: hostPortsOf(pod),
    });
  }
  return demands.get(pod.spec)!;
}

function hostPortsOf(pod: Pod): Demand['hostPorts'] {
  const bound: Demand['hostPorts'] = new Map();
  const ports = containersOf(pod)
    .filter(({ role }) => role === 'regular' || role === 'sidecar')
    .flatMap(({ container }) => container.ports ?? []);
  for (const { protocol = 'TCP', hostPort, hostIP } of ports.filter((port) => port.hostPort)) {
    const key = `${protocol}/${hostPort}`;
    bound.set(key, (bound.get(key) ?? new Set<string>()).add(hostIP || ANY_ADDRESS));
  }
  return bound;
}

/** Names the first resource that is short. Its `shortfall` has all of them. */
export function checkResources(
  wanted: Demand,
  others: Demand[],
  allocatable: Map<string, number>,
): Rejection | undefined {
  const short = [...allocatable].flatMap(([name, capacity]) => {
    const requested = wanted.amountOf(name);
    if (requested === 0) return [];
    const used = others.reduce((sum, other) => sum + other.amountOf(name), 0);
    return requested + used > capacity ? [{ name, requested, used, capacity }] : [];
  });
  if (!short[0]) return undefined;
  const { name, requested, used, capacity } = short[0];
  return {
    reason: `OutOf${name}`,
    message: `Node didn't have enough resource: ${name}, requested: ${requested}, used: ${used}, capacity: ${capacity}`,
    shortfall: Object.fromEntries(short.map((each) => [each.name, each.requested + each.used - each.capacity])),
  };
}

export function portsAreFree(wanted: Demand, others: Demand[]): boolean {
  const overlap = (a: Set<string>, b?: Set<string>): boolean =>
    b !== undefined && (a.has(ANY_ADDRESS) || b.has(ANY_ADDRESS) || [...a].some((address) => b.has(address)));
  return others.every(({ hostPorts }) => ![...hostPorts].some(([key, at]) => overlap(at, wanted.hostPorts.get(key))));
}
