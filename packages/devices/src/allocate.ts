import type { Pod } from '@podwright/contracts';
import { amountOf, containersOf } from '@podwright/pod-model';
import type { Device, Endpoint } from './endpoint';
import type { Allocation } from './records';

/**
 * Chooses each container's devices from `free`, which has enough for the pod, and has the plugin ready them. What an
 * init container had goes first to those after it. A sidecar or a regular container keeps its own.
 */
export async function allocate(
  pod: Pod,
  { resource, endpoint, free, signal }: { resource: string; endpoint: Endpoint; free: Device[]; signal: AbortSignal },
): Promise<Allocation[]> {
  const numaNodes = new Map(free.map((device) => [device.id, device.numaNodes]));
  const unused = new Set(numaNodes.keys());
  const reusable = new Set<string>();
  const allocations: Allocation[] = [];

  for (const { container, role } of containersOf(pod)) {
    const size = amountOf(container.resources, 'limits', resource);
    if (size === 0) continue;
    const reused = [...reusable].slice(0, size);
    const offer = { available: [...reused, ...unused], mustInclude: reused, size };
    const preferred = reused.length < size ? await endpoint.preferred(offer, signal) : [];
    const ids = [...new Set([...reused, ...preferred.filter((id) => unused.has(id)), ...unused])].slice(0, size);
    for (const id of ids) {
      unused.delete(id);
      if (role === 'init') reusable.add(id);
      else reusable.delete(id);
    }
    const devices = ids.map((id) => ({ id, numaNodes: numaNodes.get(id)! }));
    allocations.push({ container: container.name, devices, delta: await endpoint.allocate(ids, signal) });
  }
  return allocations;
}
