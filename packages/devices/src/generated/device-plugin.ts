// Generated from proto/ by `npm run generate`. Do not edit.
import type { Schema } from '@podwright/grpc-wire';
export type RegisterRequest = { version: string; endpoint: string; resourceName: string };
export type Empty = Record<never, never>;
export type DevicePluginOptions = { preStartRequired: boolean; getPreferredAllocationAvailable: boolean };
export type ListAndWatchResponse = { devices: Device[] };
export type PreferredAllocationRequest = { containerRequests: ContainerPreferredAllocationRequest[] };
export type PreferredAllocationResponse = { containerResponses: DeviceIds[] };
export type AllocateRequest = { containerRequests: DeviceIds[] };
export type AllocateResponse = { containerResponses: ContainerAllocateResponse[] };
export type PreStartContainerRequest = { ids: string[] };
export type Device = { id: string; health: string; topology?: TopologyInfo };
export type ContainerPreferredAllocationRequest = { available: string[]; mustInclude: string[]; allocationSize: number };
export type DeviceIds = { ids: string[] };
export type ContainerAllocateResponse = { envs: Record<string, string>; mounts: Mount[]; devices: DeviceSpec[]; annotations: Record<string, string>; cdiDevices: CDIDevice[] };
export type TopologyInfo = { nodes: NUMANode[] };
export type Mount = { containerPath: string; hostPath: string; readOnly: boolean };
export type DeviceSpec = { containerPath: string; hostPath: string; permissions: string };
export type CDIDevice = { name: string };
export type NUMANode = { id: number };
export type Calls = {
  Register: { request: RegisterRequest; response: Empty; stream: false };
  GetDevicePluginOptions: { request: Empty; response: DevicePluginOptions; stream: false };
  ListAndWatch: { request: Empty; response: ListAndWatchResponse; stream: true };
  GetPreferredAllocation: { request: PreferredAllocationRequest; response: PreferredAllocationResponse; stream: false };
  Allocate: { request: AllocateRequest; response: AllocateResponse; stream: false };
  PreStartContainer: { request: PreStartContainerRequest; response: Empty; stream: false };
};
export const schema: Schema<Calls> = {
  enums: {
  },
  messages: {
    RegisterRequest: { 1: ['version', 'string'], 2: ['endpoint', 'string'], 3: ['resourceName', 'string'] },
    Empty: {  },
    DevicePluginOptions: { 1: ['preStartRequired', 'bool'], 2: ['getPreferredAllocationAvailable', 'bool'] },
    ListAndWatchResponse: { 1: ['devices', 'Device', 'repeated'] },
    PreferredAllocationRequest: { 1: ['containerRequests', 'ContainerPreferredAllocationRequest', 'repeated'] },
    PreferredAllocationResponse: { 1: ['containerResponses', 'DeviceIds', 'repeated'] },
    AllocateRequest: { 1: ['containerRequests', 'DeviceIds', 'repeated'] },
    AllocateResponse: { 1: ['containerResponses', 'ContainerAllocateResponse', 'repeated'] },
    PreStartContainerRequest: { 1: ['ids', 'string', 'repeated'] },
    Device: { 1: ['id', 'string'], 2: ['health', 'string'], 3: ['topology', 'TopologyInfo'] },
    ContainerPreferredAllocationRequest: { 1: ['available', 'string', 'repeated'], 2: ['mustInclude', 'string', 'repeated'], 3: ['allocationSize', 'int32'] },
    DeviceIds: { 1: ['ids', 'string', 'repeated'] },
    ContainerAllocateResponse: { 1: ['envs', 'map'], 2: ['mounts', 'Mount', 'repeated'], 3: ['devices', 'DeviceSpec', 'repeated'], 4: ['annotations', 'map'], 5: ['cdiDevices', 'CDIDevice', 'repeated'] },
    TopologyInfo: { 1: ['nodes', 'NUMANode', 'repeated'] },
    Mount: { 1: ['containerPath', 'string'], 2: ['hostPath', 'string'], 3: ['readOnly', 'bool'] },
    DeviceSpec: { 1: ['containerPath', 'string'], 2: ['hostPath', 'string'], 3: ['permissions', 'string'] },
    CDIDevice: { 1: ['name', 'string'] },
    NUMANode: { 1: ['id', 'int64'] },
  },
  calls: {
    Register: ['v1beta1.Registration', 'RegisterRequest', 'Empty'],
    GetDevicePluginOptions: ['v1beta1.DevicePlugin', 'Empty', 'DevicePluginOptions'],
    ListAndWatch: ['v1beta1.DevicePlugin', 'Empty', 'ListAndWatchResponse', 'stream'],
    GetPreferredAllocation: ['v1beta1.DevicePlugin', 'PreferredAllocationRequest', 'PreferredAllocationResponse'],
    Allocate: ['v1beta1.DevicePlugin', 'AllocateRequest', 'AllocateResponse'],
    PreStartContainer: ['v1beta1.DevicePlugin', 'PreStartContainerRequest', 'Empty'],
  },
};
