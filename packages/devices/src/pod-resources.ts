import type { PluginHost, Pod } from '@podwright/contracts';
import type { Draft, Handlers } from '@podwright/grpc-wire';
import { containersOf, hasEnded } from '@podwright/pod-model';
import type { Calls, ContainerDevices, PodResources } from './generated/pod-resources';
import type { Inventory } from './inventory';
import { allocationsOf, type DeviceRef } from './records';

/** As the kubelet gives them: an entry for each device, and for each of its NUMA nodes. */
function describe(resourceName: string, { id, numaNodes }: DeviceRef): Draft<ContainerDevices>[] {
  const entry = { resourceName, deviceIds: [id] };
  return numaNodes.length === 0
    ? [entry]
    : numaNodes.map((node) => ({ ...entry, topology: { nodes: [{ id: node }] } }));
}

export function podResourcesHandlers(host: PluginHost, { resources }: Inventory): Handlers<Calls> {
  const livePods = (): Pod[] => host.pods.list().flatMap(({ pod }) => (hasEnded(pod.status) ? [] : pod));

  function resourcesOf(pod: Pod): Draft<PodResources> {
    const { name, namespace, uid } = pod.metadata;
    const devicesOf = (container: string): Draft<ContainerDevices>[] =>
      Object.entries(allocationsOf(host, uid)).flatMap(([resource, allocations]) =>
        allocations
          .filter((allocation) => allocation.container === container)
          .flatMap(({ devices }) => devices.flatMap((device) => describe(resource, device))),
      );
    const containers = containersOf(pod)
      .filter(({ role }) => role === 'sidecar' || role === 'regular')
      .map(({ container }) => ({ name: container.name, devices: devicesOf(container.name) }));
    return { name, namespace, containers };
  }

  return {
    List: () => ({ podResources: livePods().map(resourcesOf) }),
    GetAllocatableResources: () => ({
      devices: [...resources].flatMap(([name, { healthy }]) =>
        [...healthy.values()].flatMap((one) => describe(name, one)),
      ),
    }),
    Get({ podName, podNamespace }) {
      const pod = livePods().find(({ metadata }) => metadata.name === podName && metadata.namespace === podNamespace);
      if (!pod) throw new Error(`pod ${podName} in namespace ${podNamespace} not found`);
      return { podResources: resourcesOf(pod) };
    },
  };
}
