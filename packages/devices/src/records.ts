// What the plugin stores. Later releases read these shapes.
import type { ContainerDelta, PluginHost } from '@podwright/contracts';

export interface DeviceRef {
  id: string;
  numaNodes: number[];
}

/** One container's devices of one resource, with what their plugin answered. */
export interface Allocation {
  container: string;
  devices: DeviceRef[];
  delta: ContainerDelta;
}

/** By resource. An empty list says that the pod was started with no devices, since no plugin had that resource. */
export type PodAllocations = Record<string, Allocation[]>;

export interface NodeRecord {
  /** The resources whose plugins are waited for after a restart. */
  resources?: Record<string, { capacity: number; preStartRequired: boolean }>;
  /** The digest of the kubelet's checkpoint as it was last read. */
  kubeletCheckpoint?: string;
  /** By UID, what that checkpoint gave. A pod has no state of its own until the agent has adopted it. */
  inherited?: Record<string, PodAllocations>;
}

export const nodeRecord = (host: PluginHost): NodeRecord => (host.nodeState.get() as NodeRecord | undefined) ?? {};

export const updateNodeRecord = (host: PluginHost, change: NodeRecord): Promise<void> =>
  host.nodeState.set({ ...nodeRecord(host), ...change });

export const inheritedUids = (host: PluginHost): string[] => Object.keys(nodeRecord(host).inherited ?? {});

export function allocationsOf(host: PluginHost, uid: string): PodAllocations {
  return (host.state.get(uid) as PodAllocations | undefined) ?? nodeRecord(host).inherited?.[uid] ?? {};
}

export const setAllocations = (host: PluginHost, uid: string, resource: string, to: Allocation[]): Promise<void> =>
  host.state.set(uid, { ...allocationsOf(host, uid), [resource]: to });

export async function dropAllocations(host: PluginHost, uid: string): Promise<void> {
  const { [uid]: dropped, ...inherited } = nodeRecord(host).inherited ?? {};
  await Promise.all([
    dropped && updateNodeRecord(host, { inherited }),
    host.state.get(uid) !== undefined && host.state.set(uid, undefined),
  ]);
}

export function idsOf(allocations: Allocation[] = []): string[] {
  return [...new Set(allocations.flatMap(({ devices }) => devices.map(({ id }) => id)))];
}

/** By the ID of each device that another pod has, that pod's UID. */
export function otherHolders(host: PluginHost, resource: string, ownUid: string): Map<string, string> {
  const uids = [...inheritedUids(host), ...host.state.uids()].filter((uid) => uid !== ownUid);
  return new Map(uids.flatMap((uid) => idsOf(allocationsOf(host, uid)[resource]).map((id) => [id, uid] as const)));
}
