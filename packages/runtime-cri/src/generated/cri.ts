// Generated from proto/ by `npm run generate`. Do not edit.
import type { Schema } from '@podwright/grpc-wire';
export type VersionRequest = Record<never, never>;
export type VersionResponse = { runtimeName: string; runtimeVersion: string };
export type StatusRequest = { verbose: boolean };
export type StatusResponse = { status?: RuntimeStatus; info: Record<string, string>; runtimeHandlers: RuntimeHandler[]; features?: RuntimeFeatures };
export type UpdateRuntimeConfigRequest = { runtimeConfig?: RuntimeConfig };
export type UpdateRuntimeConfigResponse = Record<never, never>;
export type RuntimeConfigRequest = Record<never, never>;
export type RuntimeConfigResponse = { linux?: LinuxRuntimeConfiguration };
export type RunPodSandboxRequest = { config?: PodSandboxConfig; runtimeHandler: string };
export type RunPodSandboxResponse = { podSandboxId: string };
export type StopPodSandboxRequest = { podSandboxId: string };
export type StopPodSandboxResponse = Record<never, never>;
export type RemovePodSandboxRequest = { podSandboxId: string };
export type RemovePodSandboxResponse = Record<never, never>;
export type PodSandboxStatusRequest = { podSandboxId: string; verbose: boolean };
export type PodSandboxStatusResponse = { status?: PodSandboxStatus; info: Record<string, string> };
export type ListPodSandboxRequest = { filter?: PodSandboxFilter };
export type ListPodSandboxResponse = { items: PodSandbox[] };
export type CreateContainerRequest = { podSandboxId: string; config?: ContainerConfig; sandboxConfig?: PodSandboxConfig };
export type CreateContainerResponse = { containerId: string };
export type StartContainerRequest = { containerId: string };
export type StartContainerResponse = Record<never, never>;
export type StopContainerRequest = { containerId: string; timeout: number };
export type StopContainerResponse = Record<never, never>;
export type RemoveContainerRequest = { containerId: string };
export type RemoveContainerResponse = Record<never, never>;
export type ListContainersRequest = { filter?: ContainerFilter };
export type ListContainersResponse = { containers: Container[] };
export type ContainerStatusRequest = { containerId: string; verbose: boolean };
export type ContainerStatusResponse = { status?: ContainerStatus; info: Record<string, string> };
export type UpdateContainerResourcesRequest = { containerId: string; linux?: LinuxContainerResources };
export type UpdateContainerResourcesResponse = Record<never, never>;
export type ContainerStatsRequest = { containerId: string };
export type ContainerStatsResponse = { stats?: ContainerStats };
export type ReopenContainerLogRequest = { containerId: string };
export type ReopenContainerLogResponse = Record<never, never>;
export type ExecSyncRequest = { containerId: string; cmd: string[]; timeout: number };
export type ExecSyncResponse = { stdout: Buffer; stderr: Buffer; exitCode: number };
export type ExecRequest = { containerId: string; cmd: string[]; tty: boolean; stdin: boolean; stdout: boolean; stderr: boolean };
export type ExecResponse = { url: string };
export type AttachRequest = { containerId: string; stdin: boolean; tty: boolean; stdout: boolean; stderr: boolean };
export type AttachResponse = { url: string };
export type PortForwardRequest = { podSandboxId: string; port: number[] };
export type PortForwardResponse = { url: string };
export type GetEventsRequest = Record<never, never>;
export type ContainerEventResponse = { containerId: string; containerEventType: ContainerEventType; podSandboxStatus?: PodSandboxStatus };
export type ImageStatusRequest = { image?: ImageSpec };
export type ImageStatusResponse = { image?: Image };
export type PullImageRequest = { image?: ImageSpec; auth?: AuthConfig; sandboxConfig?: PodSandboxConfig };
export type PullImageResponse = { imageRef: string };
export type ListImagesRequest = Record<never, never>;
export type ListImagesResponse = { images: Image[] };
export type RemoveImageRequest = { image?: ImageSpec };
export type RemoveImageResponse = Record<never, never>;
export type ImageFsInfoRequest = Record<never, never>;
export type ImageFsInfoResponse = { imageFilesystems: FilesystemUsage[] };
export type SubscribeRequest = { filters: string[] };
export type Envelope = { event?: PackedEvent };
export type KillRequest = { containerId: string; signal: number; all: boolean };
export type TaskResponse = Record<never, never>;
export type DeleteTaskRequest = { containerId: string };
export type RuntimeStatus = { conditions: RuntimeCondition[] };
export type RuntimeHandler = { name: string; features?: RuntimeHandlerFeatures };
export type RuntimeFeatures = { supplementalGroupsPolicy: boolean };
export type RuntimeConfig = { networkConfig?: NetworkConfig };
export type LinuxRuntimeConfiguration = { cgroupDriver: CgroupDriver };
export type PodSandboxConfig = { metadata?: PodSandboxMetadata; hostname: string; logDirectory: string; dnsConfig?: DNSConfig; portMappings: PortMapping[]; labels: Record<string, string>; annotations: Record<string, string>; linux?: LinuxPodSandboxConfig };
export type PodSandboxStatus = { state: PodSandboxState; network?: PodSandboxNetworkStatus; linux?: LinuxPodSandboxStatus; labels: Record<string, string> };
export type PodSandboxFilter = { labelSelector: Record<string, string> };
export type PodSandbox = { id: string; metadata?: PodSandboxMetadata; state: PodSandboxState; createdAt: number; labels: Record<string, string>; annotations: Record<string, string> };
export type ContainerConfig = { metadata?: ContainerMetadata; image?: ImageSpec; command: string[]; args: string[]; workingDir: string; envs: KeyValue[]; mounts: Mount[]; devices: Device[]; labels: Record<string, string>; annotations: Record<string, string>; logPath: string; stdin: boolean; stdinOnce: boolean; tty: boolean; linux?: LinuxContainerConfig; cdiDevices: CDIDevice[] };
export type ContainerFilter = { labelSelector: Record<string, string> };
export type Container = { id: string; podSandboxId: string; state: ContainerState; labels: Record<string, string> };
export type ContainerStatus = { id: string; metadata?: ContainerMetadata; state: ContainerState; createdAt: number; startedAt: number; finishedAt: number; exitCode: number; image?: ImageSpec; imageRef: string; reason: string; message: string; labels: Record<string, string>; annotations: Record<string, string>; mounts: Mount[]; logPath: string; resources?: ContainerResources };
export type LinuxContainerResources = { cpuPeriod: number; cpuQuota: number; cpuShares: number; memoryLimitInBytes: number; oomScoreAdj: number; hugepageLimits: HugepageLimit[]; unified: Record<string, string>; memorySwapLimitInBytes: number };
export type ContainerStats = { cpu?: CpuUsage; memory?: MemoryUsage; writableLayer?: FilesystemUsage };
export type ContainerEventType = 'CONTAINER_CREATED_EVENT' | 'CONTAINER_STARTED_EVENT' | 'CONTAINER_STOPPED_EVENT' | 'CONTAINER_DELETED_EVENT';
export type ImageSpec = { image: string; userSpecifiedImage: string };
export type Image = { id: string; repoTags: string[]; repoDigests: string[]; size: number; uid?: Int64Value; username: string; pinned: boolean };
export type AuthConfig = { username: string; password: string; identityToken: string };
export type FilesystemUsage = { timestamp: number; fsId?: FilesystemIdentifier; usedBytes?: UInt64Value; inodesUsed?: UInt64Value };
export type PackedEvent = { value?: TaskEvent };
export type RuntimeCondition = { type: string; status: boolean; reason: string; message: string };
export type RuntimeHandlerFeatures = { recursiveReadOnlyMounts: boolean; userNamespaces: boolean };
export type NetworkConfig = { podCidr: string };
export type CgroupDriver = 'SYSTEMD' | 'CGROUPFS';
export type PodSandboxMetadata = { name: string; uid: string; namespace: string; attempt: number };
export type DNSConfig = { servers: string[]; searches: string[]; options: string[] };
export type PortMapping = { protocol: Protocol; containerPort: number; hostPort: number; hostIp: string };
export type LinuxPodSandboxConfig = { cgroupParent: string; securityContext?: LinuxSandboxSecurityContext; sysctls: Record<string, string> };
export type PodSandboxState = 'SANDBOX_READY' | 'SANDBOX_NOTREADY';
export type PodSandboxNetworkStatus = { ip: string; additionalIps: PodIP[] };
export type LinuxPodSandboxStatus = { namespaces?: Namespace };
export type ContainerMetadata = { name: string; attempt: number };
export type KeyValue = { key: string; value: string };
export type Mount = { containerPath: string; hostPath: string; readonly: boolean; propagation: MountPropagation; uidMappings: IDMapping[]; gidMappings: IDMapping[]; recursiveReadOnly: boolean };
export type Device = { containerPath: string; hostPath: string; permissions: string };
export type LinuxContainerConfig = { resources?: LinuxContainerResources; securityContext?: LinuxContainerSecurityContext };
export type CDIDevice = { name: string };
export type ContainerState = 'CONTAINER_CREATED' | 'CONTAINER_RUNNING' | 'CONTAINER_EXITED' | 'CONTAINER_UNKNOWN';
export type ContainerResources = { linux?: LinuxContainerResources };
export type HugepageLimit = { pageSize: string; limit: number };
export type CpuUsage = { usageCoreNanoSeconds?: UInt64Value };
export type MemoryUsage = { workingSetBytes?: UInt64Value };
export type Int64Value = { value: number };
export type FilesystemIdentifier = { mountpoint: string };
export type UInt64Value = { value: number };
export type TaskEvent = { containerId: string };
export type Protocol = 'TCP' | 'UDP' | 'SCTP';
export type LinuxSandboxSecurityContext = { namespaceOptions?: NamespaceOption; selinuxOptions?: SELinuxOption; runAsUser?: Int64Value; supplementalGroups: number[]; privileged: boolean; runAsGroup?: Int64Value; seccomp?: SecurityProfile; supplementalGroupsPolicy: SupplementalGroupsPolicy };
export type PodIP = { ip: string };
export type Namespace = { options?: NamespaceOption };
export type MountPropagation = 'PROPAGATION_PRIVATE' | 'PROPAGATION_HOST_TO_CONTAINER' | 'PROPAGATION_BIDIRECTIONAL';
export type IDMapping = { hostId: number; containerId: number; length: number };
export type LinuxContainerSecurityContext = { capabilities?: Capability; privileged: boolean; namespaceOptions?: NamespaceOption; selinuxOptions?: SELinuxOption; runAsUser?: Int64Value; runAsUsername: string; readonlyRootfs: boolean; supplementalGroups: number[]; apparmorProfile: string; noNewPrivs: boolean; runAsGroup?: Int64Value; maskedPaths: string[]; readonlyPaths: string[]; seccomp?: SecurityProfile; apparmor?: SecurityProfile; supplementalGroupsPolicy: SupplementalGroupsPolicy };
export type NamespaceOption = { network: NamespaceMode; pid: NamespaceMode; ipc: NamespaceMode; targetId: string; usernsOptions?: UserNamespace };
export type SELinuxOption = { user: string; role: string; type: string; level: string };
export type SecurityProfile = { profileType: ProfileType; localhostRef: string };
export type SupplementalGroupsPolicy = 'Merge' | 'Strict';
export type Capability = { addCapabilities: string[]; dropCapabilities: string[] };
export type NamespaceMode = 'POD' | 'CONTAINER' | 'NODE' | 'TARGET';
export type UserNamespace = { mode: NamespaceMode; uids: IDMapping[]; gids: IDMapping[] };
export type ProfileType = 'RuntimeDefault' | 'Unconfined' | 'Localhost';
export type Calls = {
  Version: { request: VersionRequest; response: VersionResponse; stream: false };
  Status: { request: StatusRequest; response: StatusResponse; stream: false };
  UpdateRuntimeConfig: { request: UpdateRuntimeConfigRequest; response: UpdateRuntimeConfigResponse; stream: false };
  RuntimeConfig: { request: RuntimeConfigRequest; response: RuntimeConfigResponse; stream: false };
  RunPodSandbox: { request: RunPodSandboxRequest; response: RunPodSandboxResponse; stream: false };
  StopPodSandbox: { request: StopPodSandboxRequest; response: StopPodSandboxResponse; stream: false };
  RemovePodSandbox: { request: RemovePodSandboxRequest; response: RemovePodSandboxResponse; stream: false };
  PodSandboxStatus: { request: PodSandboxStatusRequest; response: PodSandboxStatusResponse; stream: false };
  ListPodSandbox: { request: ListPodSandboxRequest; response: ListPodSandboxResponse; stream: false };
  CreateContainer: { request: CreateContainerRequest; response: CreateContainerResponse; stream: false };
  StartContainer: { request: StartContainerRequest; response: StartContainerResponse; stream: false };
  StopContainer: { request: StopContainerRequest; response: StopContainerResponse; stream: false };
  RemoveContainer: { request: RemoveContainerRequest; response: RemoveContainerResponse; stream: false };
  ListContainers: { request: ListContainersRequest; response: ListContainersResponse; stream: false };
  ContainerStatus: { request: ContainerStatusRequest; response: ContainerStatusResponse; stream: false };
  UpdateContainerResources: { request: UpdateContainerResourcesRequest; response: UpdateContainerResourcesResponse; stream: false };
  ContainerStats: { request: ContainerStatsRequest; response: ContainerStatsResponse; stream: false };
  ReopenContainerLog: { request: ReopenContainerLogRequest; response: ReopenContainerLogResponse; stream: false };
  ExecSync: { request: ExecSyncRequest; response: ExecSyncResponse; stream: false };
  Exec: { request: ExecRequest; response: ExecResponse; stream: false };
  Attach: { request: AttachRequest; response: AttachResponse; stream: false };
  PortForward: { request: PortForwardRequest; response: PortForwardResponse; stream: false };
  GetContainerEvents: { request: GetEventsRequest; response: ContainerEventResponse; stream: true };
  ImageStatus: { request: ImageStatusRequest; response: ImageStatusResponse; stream: false };
  PullImage: { request: PullImageRequest; response: PullImageResponse; stream: false };
  ListImages: { request: ListImagesRequest; response: ListImagesResponse; stream: false };
  RemoveImage: { request: RemoveImageRequest; response: RemoveImageResponse; stream: false };
  ImageFsInfo: { request: ImageFsInfoRequest; response: ImageFsInfoResponse; stream: false };
  Subscribe: { request: SubscribeRequest; response: Envelope; stream: true };
  Kill: { request: KillRequest; response: TaskResponse; stream: false };
  Delete: { request: DeleteTaskRequest; response: TaskResponse; stream: false };
};
export const schema: Schema<Calls> = {
  enums: {
    ContainerEventType: { CONTAINER_CREATED_EVENT: 0, CONTAINER_STARTED_EVENT: 1, CONTAINER_STOPPED_EVENT: 2, CONTAINER_DELETED_EVENT: 3 },
    CgroupDriver: { SYSTEMD: 0, CGROUPFS: 1 },
    PodSandboxState: { SANDBOX_READY: 0, SANDBOX_NOTREADY: 1 },
    ContainerState: { CONTAINER_CREATED: 0, CONTAINER_RUNNING: 1, CONTAINER_EXITED: 2, CONTAINER_UNKNOWN: 3 },
    Protocol: { TCP: 0, UDP: 1, SCTP: 2 },
    MountPropagation: { PROPAGATION_PRIVATE: 0, PROPAGATION_HOST_TO_CONTAINER: 1, PROPAGATION_BIDIRECTIONAL: 2 },
    SupplementalGroupsPolicy: { Merge: 0, Strict: 1 },
    NamespaceMode: { POD: 0, CONTAINER: 1, NODE: 2, TARGET: 3 },
    ProfileType: { RuntimeDefault: 0, Unconfined: 1, Localhost: 2 },
  },
  messages: {
    VersionRequest: {  },
    VersionResponse: { 2: ['runtimeName', 'string'], 3: ['runtimeVersion', 'string'] },
    StatusRequest: { 1: ['verbose', 'bool'] },
    StatusResponse: { 1: ['status', 'RuntimeStatus'], 2: ['info', 'map'], 3: ['runtimeHandlers', 'RuntimeHandler', 'repeated'], 4: ['features', 'RuntimeFeatures'] },
    UpdateRuntimeConfigRequest: { 1: ['runtimeConfig', 'RuntimeConfig'] },
    UpdateRuntimeConfigResponse: {  },
    RuntimeConfigRequest: {  },
    RuntimeConfigResponse: { 1: ['linux', 'LinuxRuntimeConfiguration'] },
    RunPodSandboxRequest: { 1: ['config', 'PodSandboxConfig'], 2: ['runtimeHandler', 'string'] },
    RunPodSandboxResponse: { 1: ['podSandboxId', 'string'] },
    StopPodSandboxRequest: { 1: ['podSandboxId', 'string'] },
    StopPodSandboxResponse: {  },
    RemovePodSandboxRequest: { 1: ['podSandboxId', 'string'] },
    RemovePodSandboxResponse: {  },
    PodSandboxStatusRequest: { 1: ['podSandboxId', 'string'], 2: ['verbose', 'bool'] },
    PodSandboxStatusResponse: { 1: ['status', 'PodSandboxStatus'], 2: ['info', 'map'] },
    ListPodSandboxRequest: { 1: ['filter', 'PodSandboxFilter'] },
    ListPodSandboxResponse: { 1: ['items', 'PodSandbox', 'repeated'] },
    CreateContainerRequest: { 1: ['podSandboxId', 'string'], 2: ['config', 'ContainerConfig'], 3: ['sandboxConfig', 'PodSandboxConfig'] },
    CreateContainerResponse: { 1: ['containerId', 'string'] },
    StartContainerRequest: { 1: ['containerId', 'string'] },
    StartContainerResponse: {  },
    StopContainerRequest: { 1: ['containerId', 'string'], 2: ['timeout', 'int64'] },
    StopContainerResponse: {  },
    RemoveContainerRequest: { 1: ['containerId', 'string'] },
    RemoveContainerResponse: {  },
    ListContainersRequest: { 1: ['filter', 'ContainerFilter'] },
    ListContainersResponse: { 1: ['containers', 'Container', 'repeated'] },
    ContainerStatusRequest: { 1: ['containerId', 'string'], 2: ['verbose', 'bool'] },
    ContainerStatusResponse: { 1: ['status', 'ContainerStatus'], 2: ['info', 'map'] },
    UpdateContainerResourcesRequest: { 1: ['containerId', 'string'], 2: ['linux', 'LinuxContainerResources'] },
    UpdateContainerResourcesResponse: {  },
    ContainerStatsRequest: { 1: ['containerId', 'string'] },
    ContainerStatsResponse: { 1: ['stats', 'ContainerStats'] },
    ReopenContainerLogRequest: { 1: ['containerId', 'string'] },
    ReopenContainerLogResponse: {  },
    ExecSyncRequest: { 1: ['containerId', 'string'], 2: ['cmd', 'string', 'repeated'], 3: ['timeout', 'int64'] },
    ExecSyncResponse: { 1: ['stdout', 'bytes'], 2: ['stderr', 'bytes'], 3: ['exitCode', 'int32'] },
    ExecRequest: { 1: ['containerId', 'string'], 2: ['cmd', 'string', 'repeated'], 3: ['tty', 'bool'], 4: ['stdin', 'bool'], 5: ['stdout', 'bool'], 6: ['stderr', 'bool'] },
    ExecResponse: { 1: ['url', 'string'] },
    AttachRequest: { 1: ['containerId', 'string'], 2: ['stdin', 'bool'], 3: ['tty', 'bool'], 4: ['stdout', 'bool'], 5: ['stderr', 'bool'] },
    AttachResponse: { 1: ['url', 'string'] },
    PortForwardRequest: { 1: ['podSandboxId', 'string'], 2: ['port', 'int32', 'repeated'] },
    PortForwardResponse: { 1: ['url', 'string'] },
    GetEventsRequest: {  },
    ContainerEventResponse: { 1: ['containerId', 'string'], 2: ['containerEventType', 'ContainerEventType'], 4: ['podSandboxStatus', 'PodSandboxStatus'] },
    ImageStatusRequest: { 1: ['image', 'ImageSpec'] },
    ImageStatusResponse: { 1: ['image', 'Image'] },
    PullImageRequest: { 1: ['image', 'ImageSpec'], 2: ['auth', 'AuthConfig'], 3: ['sandboxConfig', 'PodSandboxConfig'] },
    PullImageResponse: { 1: ['imageRef', 'string'] },
    ListImagesRequest: {  },
    ListImagesResponse: { 1: ['images', 'Image', 'repeated'] },
    RemoveImageRequest: { 1: ['image', 'ImageSpec'] },
    RemoveImageResponse: {  },
    ImageFsInfoRequest: {  },
    ImageFsInfoResponse: { 1: ['imageFilesystems', 'FilesystemUsage', 'repeated'] },
    SubscribeRequest: { 1: ['filters', 'string', 'repeated'] },
    Envelope: { 4: ['event', 'PackedEvent'] },
    KillRequest: { 1: ['containerId', 'string'], 3: ['signal', 'uint32'], 4: ['all', 'bool'] },
    TaskResponse: {  },
    DeleteTaskRequest: { 1: ['containerId', 'string'] },
    RuntimeStatus: { 1: ['conditions', 'RuntimeCondition', 'repeated'] },
    RuntimeHandler: { 1: ['name', 'string'], 2: ['features', 'RuntimeHandlerFeatures'] },
    RuntimeFeatures: { 1: ['supplementalGroupsPolicy', 'bool'] },
    RuntimeConfig: { 1: ['networkConfig', 'NetworkConfig'] },
    LinuxRuntimeConfiguration: { 1: ['cgroupDriver', 'CgroupDriver'] },
    PodSandboxConfig: { 1: ['metadata', 'PodSandboxMetadata'], 2: ['hostname', 'string'], 3: ['logDirectory', 'string'], 4: ['dnsConfig', 'DNSConfig'], 5: ['portMappings', 'PortMapping', 'repeated'], 6: ['labels', 'map'], 7: ['annotations', 'map'], 8: ['linux', 'LinuxPodSandboxConfig'] },
    PodSandboxStatus: { 3: ['state', 'PodSandboxState'], 5: ['network', 'PodSandboxNetworkStatus'], 6: ['linux', 'LinuxPodSandboxStatus'], 7: ['labels', 'map'] },
    PodSandboxFilter: { 3: ['labelSelector', 'map'] },
    PodSandbox: { 1: ['id', 'string'], 2: ['metadata', 'PodSandboxMetadata'], 3: ['state', 'PodSandboxState'], 4: ['createdAt', 'int64'], 5: ['labels', 'map'], 6: ['annotations', 'map'] },
    ContainerConfig: { 1: ['metadata', 'ContainerMetadata'], 2: ['image', 'ImageSpec'], 3: ['command', 'string', 'repeated'], 4: ['args', 'string', 'repeated'], 5: ['workingDir', 'string'], 6: ['envs', 'KeyValue', 'repeated'], 7: ['mounts', 'Mount', 'repeated'], 8: ['devices', 'Device', 'repeated'], 9: ['labels', 'map'], 10: ['annotations', 'map'], 11: ['logPath', 'string'], 12: ['stdin', 'bool'], 13: ['stdinOnce', 'bool'], 14: ['tty', 'bool'], 15: ['linux', 'LinuxContainerConfig'], 17: ['cdiDevices', 'CDIDevice', 'repeated'] },
    ContainerFilter: { 4: ['labelSelector', 'map'] },
    Container: { 1: ['id', 'string'], 2: ['podSandboxId', 'string'], 6: ['state', 'ContainerState'], 8: ['labels', 'map'] },
    ContainerStatus: { 1: ['id', 'string'], 2: ['metadata', 'ContainerMetadata'], 3: ['state', 'ContainerState'], 4: ['createdAt', 'int64'], 5: ['startedAt', 'int64'], 6: ['finishedAt', 'int64'], 7: ['exitCode', 'int32'], 8: ['image', 'ImageSpec'], 9: ['imageRef', 'string'], 10: ['reason', 'string'], 11: ['message', 'string'], 12: ['labels', 'map'], 13: ['annotations', 'map'], 14: ['mounts', 'Mount', 'repeated'], 15: ['logPath', 'string'], 16: ['resources', 'ContainerResources'] },
    LinuxContainerResources: { 1: ['cpuPeriod', 'int64'], 2: ['cpuQuota', 'int64'], 3: ['cpuShares', 'int64'], 4: ['memoryLimitInBytes', 'int64'], 5: ['oomScoreAdj', 'int64'], 8: ['hugepageLimits', 'HugepageLimit', 'repeated'], 9: ['unified', 'map'], 10: ['memorySwapLimitInBytes', 'int64'] },
    ContainerStats: { 2: ['cpu', 'CpuUsage'], 3: ['memory', 'MemoryUsage'], 4: ['writableLayer', 'FilesystemUsage'] },
    ImageSpec: { 1: ['image', 'string'], 18: ['userSpecifiedImage', 'string'] },
    Image: { 1: ['id', 'string'], 2: ['repoTags', 'string', 'repeated'], 3: ['repoDigests', 'string', 'repeated'], 4: ['size', 'uint64'], 5: ['uid', 'Int64Value'], 6: ['username', 'string'], 8: ['pinned', 'bool'] },
    AuthConfig: { 1: ['username', 'string'], 2: ['password', 'string'], 5: ['identityToken', 'string'] },
    FilesystemUsage: { 1: ['timestamp', 'int64'], 2: ['fsId', 'FilesystemIdentifier'], 3: ['usedBytes', 'UInt64Value'], 4: ['inodesUsed', 'UInt64Value'] },
    PackedEvent: { 2: ['value', 'TaskEvent'] },
    RuntimeCondition: { 1: ['type', 'string'], 2: ['status', 'bool'], 3: ['reason', 'string'], 4: ['message', 'string'] },
    RuntimeHandlerFeatures: { 1: ['recursiveReadOnlyMounts', 'bool'], 2: ['userNamespaces', 'bool'] },
    NetworkConfig: { 1: ['podCidr', 'string'] },
    PodSandboxMetadata: { 1: ['name', 'string'], 2: ['uid', 'string'], 3: ['namespace', 'string'], 4: ['attempt', 'uint32'] },
    DNSConfig: { 1: ['servers', 'string', 'repeated'], 2: ['searches', 'string', 'repeated'], 3: ['options', 'string', 'repeated'] },
    PortMapping: { 1: ['protocol', 'Protocol'], 2: ['containerPort', 'int32'], 3: ['hostPort', 'int32'], 4: ['hostIp', 'string'] },
    LinuxPodSandboxConfig: { 1: ['cgroupParent', 'string'], 2: ['securityContext', 'LinuxSandboxSecurityContext'], 3: ['sysctls', 'map'] },
    PodSandboxNetworkStatus: { 1: ['ip', 'string'], 2: ['additionalIps', 'PodIP', 'repeated'] },
    LinuxPodSandboxStatus: { 1: ['namespaces', 'Namespace'] },
    ContainerMetadata: { 1: ['name', 'string'], 2: ['attempt', 'uint32'] },
    KeyValue: { 1: ['key', 'string'], 2: ['value', 'string'] },
    Mount: { 1: ['containerPath', 'string'], 2: ['hostPath', 'string'], 3: ['readonly', 'bool'], 5: ['propagation', 'MountPropagation'], 6: ['uidMappings', 'IDMapping', 'repeated'], 7: ['gidMappings', 'IDMapping', 'repeated'], 8: ['recursiveReadOnly', 'bool'] },
    Device: { 1: ['containerPath', 'string'], 2: ['hostPath', 'string'], 3: ['permissions', 'string'] },
    LinuxContainerConfig: { 1: ['resources', 'LinuxContainerResources'], 2: ['securityContext', 'LinuxContainerSecurityContext'] },
    CDIDevice: { 1: ['name', 'string'] },
    ContainerResources: { 1: ['linux', 'LinuxContainerResources'] },
    HugepageLimit: { 1: ['pageSize', 'string'], 2: ['limit', 'uint64'] },
    CpuUsage: { 2: ['usageCoreNanoSeconds', 'UInt64Value'] },
    MemoryUsage: { 2: ['workingSetBytes', 'UInt64Value'] },
    Int64Value: { 1: ['value', 'int64'] },
    FilesystemIdentifier: { 1: ['mountpoint', 'string'] },
    UInt64Value: { 1: ['value', 'uint64'] },
    TaskEvent: { 1: ['containerId', 'string'] },
    LinuxSandboxSecurityContext: { 1: ['namespaceOptions', 'NamespaceOption'], 2: ['selinuxOptions', 'SELinuxOption'], 3: ['runAsUser', 'Int64Value'], 5: ['supplementalGroups', 'int64', 'repeated'], 6: ['privileged', 'bool'], 8: ['runAsGroup', 'Int64Value'], 9: ['seccomp', 'SecurityProfile'], 11: ['supplementalGroupsPolicy', 'SupplementalGroupsPolicy'] },
    PodIP: { 1: ['ip', 'string'] },
    Namespace: { 2: ['options', 'NamespaceOption'] },
    IDMapping: { 1: ['hostId', 'uint32'], 2: ['containerId', 'uint32'], 3: ['length', 'uint32'] },
    LinuxContainerSecurityContext: { 1: ['capabilities', 'Capability'], 2: ['privileged', 'bool'], 3: ['namespaceOptions', 'NamespaceOption'], 4: ['selinuxOptions', 'SELinuxOption'], 5: ['runAsUser', 'Int64Value'], 6: ['runAsUsername', 'string'], 7: ['readonlyRootfs', 'bool'], 8: ['supplementalGroups', 'int64', 'repeated'], 9: ['apparmorProfile', 'string'], 11: ['noNewPrivs', 'bool'], 12: ['runAsGroup', 'Int64Value'], 13: ['maskedPaths', 'string', 'repeated'], 14: ['readonlyPaths', 'string', 'repeated'], 15: ['seccomp', 'SecurityProfile'], 16: ['apparmor', 'SecurityProfile'], 17: ['supplementalGroupsPolicy', 'SupplementalGroupsPolicy'] },
    NamespaceOption: { 1: ['network', 'NamespaceMode'], 2: ['pid', 'NamespaceMode'], 3: ['ipc', 'NamespaceMode'], 4: ['targetId', 'string'], 5: ['usernsOptions', 'UserNamespace'] },
    SELinuxOption: { 1: ['user', 'string'], 2: ['role', 'string'], 3: ['type', 'string'], 4: ['level', 'string'] },
    SecurityProfile: { 1: ['profileType', 'ProfileType'], 2: ['localhostRef', 'string'] },
    Capability: { 1: ['addCapabilities', 'string', 'repeated'], 2: ['dropCapabilities', 'string', 'repeated'] },
    UserNamespace: { 1: ['mode', 'NamespaceMode'], 2: ['uids', 'IDMapping', 'repeated'], 3: ['gids', 'IDMapping', 'repeated'] },
  },
  calls: {
    Version: ['runtime.v1.RuntimeService', 'VersionRequest', 'VersionResponse'],
    Status: ['runtime.v1.RuntimeService', 'StatusRequest', 'StatusResponse'],
    UpdateRuntimeConfig: ['runtime.v1.RuntimeService', 'UpdateRuntimeConfigRequest', 'UpdateRuntimeConfigResponse'],
    RuntimeConfig: ['runtime.v1.RuntimeService', 'RuntimeConfigRequest', 'RuntimeConfigResponse'],
    RunPodSandbox: ['runtime.v1.RuntimeService', 'RunPodSandboxRequest', 'RunPodSandboxResponse'],
    StopPodSandbox: ['runtime.v1.RuntimeService', 'StopPodSandboxRequest', 'StopPodSandboxResponse'],
    RemovePodSandbox: ['runtime.v1.RuntimeService', 'RemovePodSandboxRequest', 'RemovePodSandboxResponse'],
    PodSandboxStatus: ['runtime.v1.RuntimeService', 'PodSandboxStatusRequest', 'PodSandboxStatusResponse'],
    ListPodSandbox: ['runtime.v1.RuntimeService', 'ListPodSandboxRequest', 'ListPodSandboxResponse'],
    CreateContainer: ['runtime.v1.RuntimeService', 'CreateContainerRequest', 'CreateContainerResponse'],
    StartContainer: ['runtime.v1.RuntimeService', 'StartContainerRequest', 'StartContainerResponse'],
    StopContainer: ['runtime.v1.RuntimeService', 'StopContainerRequest', 'StopContainerResponse'],
    RemoveContainer: ['runtime.v1.RuntimeService', 'RemoveContainerRequest', 'RemoveContainerResponse'],
    ListContainers: ['runtime.v1.RuntimeService', 'ListContainersRequest', 'ListContainersResponse'],
    ContainerStatus: ['runtime.v1.RuntimeService', 'ContainerStatusRequest', 'ContainerStatusResponse'],
    UpdateContainerResources: ['runtime.v1.RuntimeService', 'UpdateContainerResourcesRequest', 'UpdateContainerResourcesResponse'],
    ContainerStats: ['runtime.v1.RuntimeService', 'ContainerStatsRequest', 'ContainerStatsResponse'],
    ReopenContainerLog: ['runtime.v1.RuntimeService', 'ReopenContainerLogRequest', 'ReopenContainerLogResponse'],
    ExecSync: ['runtime.v1.RuntimeService', 'ExecSyncRequest', 'ExecSyncResponse'],
    Exec: ['runtime.v1.RuntimeService', 'ExecRequest', 'ExecResponse'],
    Attach: ['runtime.v1.RuntimeService', 'AttachRequest', 'AttachResponse'],
    PortForward: ['runtime.v1.RuntimeService', 'PortForwardRequest', 'PortForwardResponse'],
    GetContainerEvents: ['runtime.v1.RuntimeService', 'GetEventsRequest', 'ContainerEventResponse', 'stream'],
    ImageStatus: ['runtime.v1.ImageService', 'ImageStatusRequest', 'ImageStatusResponse'],
    PullImage: ['runtime.v1.ImageService', 'PullImageRequest', 'PullImageResponse'],
    ListImages: ['runtime.v1.ImageService', 'ListImagesRequest', 'ListImagesResponse'],
    RemoveImage: ['runtime.v1.ImageService', 'RemoveImageRequest', 'RemoveImageResponse'],
    ImageFsInfo: ['runtime.v1.ImageService', 'ImageFsInfoRequest', 'ImageFsInfoResponse'],
    Subscribe: ['containerd.services.events.v1.Events', 'SubscribeRequest', 'Envelope', 'stream'],
    Kill: ['containerd.services.tasks.v1.Tasks', 'KillRequest', 'TaskResponse'],
    Delete: ['containerd.services.tasks.v1.Tasks', 'DeleteTaskRequest', 'TaskResponse'],
  },
};
