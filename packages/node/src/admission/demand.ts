import type { ContainerPort, Pod, Rejection } from '@podwright/contracts';
import { containersOf, podAmountOf } from '@podwright/pod-model';

/** What a pod takes from the node. */
export interface Demand {
  /** By resource, in the units of `amountOf`. */
  amounts: Record<string, number>;
  hostPorts: ContainerPort[];
}

export function demandOf(pod: Pod, resources: string[]): Demand {
  return {
    amounts: Object.fromEntries(
      resources.map((name) => [name, name === 'pods' ? 1 : podAmountOf(pod, 'requests', name)]),
    ),
    hostPorts: containersOf(pod)
      .filter(({ role }) => role === 'regular' || role === 'sidecar')
      .flatMap(({ container }) => container.ports ?? [])
      .filter(({ hostPort }) => hostPort),
  };
}

export function checkResources(wanted: Demand, others: Demand[], room: Map<string, number>): Rejection | undefined {
  for (const [name, capacity] of room) {
    const requested = wanted.amounts[name] ?? 0;
    if (requested === 0) continue;
    const used = others.reduce((sum, { amounts }) => sum + (amounts[name] ?? 0), 0);
    if (requested + used <= capacity) continue;
    return {
      reason: `OutOf${name}`,
      message: `Node didn't have enough resource: ${name}, requested: ${requested}, used: ${used}, capacity: ${capacity}`,
    };
  }
  return undefined;
}

export function portsAreFree(wanted: Demand, others: Demand[]): boolean {
  return wanted.hostPorts.every((port) =>
    others.every(({ hostPorts }) => !hostPorts.some((taken) => clash(port, taken))),
  );
}

function clash(a: ContainerPort, b: ContainerPort): boolean {
  const [first, second] = [a.hostIP || '0.0.0.0', b.hostIP || '0.0.0.0'];
  return (
    a.hostPort === b.hostPort &&
    (a.protocol ?? 'TCP') === (b.protocol ?? 'TCP') &&
    (first === second || first === '0.0.0.0' || second === '0.0.0.0')
  );
}
