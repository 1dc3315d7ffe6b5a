// Generated from proto/ by `npm run generate`. Do not edit.
import type { Schema } from '@podwright/grpc-wire';
export type Empty = Record<never, never>;
export type ListPodResourcesResponse = { podResources: PodResources[] };
export type AllocatableResourcesResponse = { devices: ContainerDevices[] };
export type GetPodResourcesRequest = { podName: string; podNamespace: string };
export type GetPodResourcesResponse = { podResources?: PodResources };
export type PodResources = { name: string; namespace: string; containers: ContainerResources[] };
export type ContainerDevices = { resourceName: string; deviceIds: string[]; topology?: TopologyInfo };
export type ContainerResources = { name: string; devices: ContainerDevices[] };
export type TopologyInfo = { nodes: NUMANode[] };
export type NUMANode = { id: number };
export type Calls = {
  List: { request: Empty; response: ListPodResourcesResponse; stream: false };
  GetAllocatableResources: { request: Empty; response: AllocatableResourcesResponse; stream: false };
  Get: { request: GetPodResourcesRequest; response: GetPodResourcesResponse; stream: false };
};
export const schema: Schema<Calls> = {
  enums: {
  },
  messages: {
    Empty: {  },
    ListPodResourcesResponse: { 1: ['podResources', 'PodResources', 'repeated'] },
    AllocatableResourcesResponse: { 1: ['devices', 'ContainerDevices', 'repeated'] },
    GetPodResourcesRequest: { 1: ['podName', 'string'], 2: ['podNamespace', 'string'] },
    GetPodResourcesResponse: { 1: ['podResources', 'PodResources'] },
    PodResources: { 1: ['name', 'string'], 2: ['namespace', 'string'], 3: ['containers', 'ContainerResources', 'repeated'] },
    ContainerDevices: { 1: ['resourceName', 'string'], 2: ['deviceIds', 'string', 'repeated'], 3: ['topology', 'TopologyInfo'] },
    ContainerResources: { 1: ['name', 'string'], 2: ['devices', 'ContainerDevices', 'repeated'] },
    TopologyInfo: { 1: ['nodes', 'NUMANode', 'repeated'] },
    NUMANode: { 1: ['id', 'int64'] },
  },
  calls: {
    List: ['v1.PodResourcesLister', 'Empty', 'ListPodResourcesResponse'],
    GetAllocatableResources: ['v1.PodResourcesLister', 'Empty', 'AllocatableResourcesResponse'],
    Get: ['v1.PodResourcesLister', 'GetPodResourcesRequest', 'GetPodResourcesResponse'],
  },
};
