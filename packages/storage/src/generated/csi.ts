// Generated from proto/ by `npm run generate`. Do not edit.
import type { Schema } from '@podwright/grpc-wire';
export type Empty = Record<never, never>;
export type NodeGetInfoResponse = { nodeId: string; maxVolumesPerNode: number; accessibleTopology?: Topology };
export type NodeGetCapabilitiesResponse = { capabilities: NodeServiceCapability[] };
export type NodeStageVolumeRequest = { volumeId: string; publishContext: Record<string, string>; stagingTargetPath: string; volumeCapability?: VolumeCapability; secrets: Record<string, string>; volumeContext: Record<string, string> };
export type NodeUnstageVolumeRequest = { volumeId: string; stagingTargetPath: string };
export type NodePublishVolumeRequest = { volumeId: string; publishContext: Record<string, string>; stagingTargetPath: string; targetPath: string; volumeCapability?: VolumeCapability; readonly: boolean; secrets: Record<string, string>; volumeContext: Record<string, string> };
export type NodeUnpublishVolumeRequest = { volumeId: string; targetPath: string };
export type NodeGetVolumeStatsRequest = { volumeId: string; volumePath: string; stagingTargetPath: string };
export type NodeGetVolumeStatsResponse = { usage: VolumeUsage[] };
export type NodeExpandVolumeRequest = { volumeId: string; volumePath: string; capacityRange?: CapacityRange; stagingTargetPath: string; volumeCapability?: VolumeCapability; secrets: Record<string, string> };
export type Topology = { segments: Record<string, string> };
export type NodeServiceCapability = { rpc?: NodeServiceRpc };
export type VolumeCapability = { block?: Empty; mount?: MountVolume; accessMode?: AccessMode };
export type VolumeUsage = { available: number; total: number; used: number; unit: Unit };
export type CapacityRange = { requiredBytes: number };
export type NodeServiceRpc = { type: NodeCapability };
export type MountVolume = { fsType: string; mountFlags: string[]; volumeMountGroup: string };
export type AccessMode = { mode: Mode };
export type Unit = 'UNKNOWN_UNIT' | 'BYTES' | 'INODES';
export type NodeCapability = 'UNKNOWN_CAPABILITY' | 'STAGE_UNSTAGE_VOLUME' | 'GET_VOLUME_STATS' | 'EXPAND_VOLUME' | 'SINGLE_NODE_MULTI_WRITER_MODES' | 'VOLUME_MOUNT_GROUP';
export type Mode = 'UNKNOWN_MODE' | 'SINGLE_NODE_WRITER' | 'MULTI_NODE_READER_ONLY' | 'MULTI_NODE_MULTI_WRITER' | 'SINGLE_NODE_SINGLE_WRITER' | 'SINGLE_NODE_MULTI_WRITER';
export type Calls = {
  NodeGetInfo: { request: Empty; response: NodeGetInfoResponse; stream: false };
  NodeGetCapabilities: { request: Empty; response: NodeGetCapabilitiesResponse; stream: false };
  NodeStageVolume: { request: NodeStageVolumeRequest; response: Empty; stream: false };
  NodeUnstageVolume: { request: NodeUnstageVolumeRequest; response: Empty; stream: false };
  NodePublishVolume: { request: NodePublishVolumeRequest; response: Empty; stream: false };
  NodeUnpublishVolume: { request: NodeUnpublishVolumeRequest; response: Empty; stream: false };
  NodeGetVolumeStats: { request: NodeGetVolumeStatsRequest; response: NodeGetVolumeStatsResponse; stream: false };
  NodeExpandVolume: { request: NodeExpandVolumeRequest; response: Empty; stream: false };
};
export const schema: Schema<Calls> = {
  enums: {
    Unit: { UNKNOWN_UNIT: 0, BYTES: 1, INODES: 2 },
    NodeCapability: { UNKNOWN_CAPABILITY: 0, STAGE_UNSTAGE_VOLUME: 1, GET_VOLUME_STATS: 2, EXPAND_VOLUME: 3, SINGLE_NODE_MULTI_WRITER_MODES: 5, VOLUME_MOUNT_GROUP: 6 },
    Mode: { UNKNOWN_MODE: 0, SINGLE_NODE_WRITER: 1, MULTI_NODE_READER_ONLY: 3, MULTI_NODE_MULTI_WRITER: 5, SINGLE_NODE_SINGLE_WRITER: 6, SINGLE_NODE_MULTI_WRITER: 7 },
  },
  messages: {
    Empty: {  },
    NodeGetInfoResponse: { 1: ['nodeId', 'string'], 2: ['maxVolumesPerNode', 'int64'], 3: ['accessibleTopology', 'Topology'] },
    NodeGetCapabilitiesResponse: { 1: ['capabilities', 'NodeServiceCapability', 'repeated'] },
    NodeStageVolumeRequest: { 1: ['volumeId', 'string'], 2: ['publishContext', 'map'], 3: ['stagingTargetPath', 'string'], 4: ['volumeCapability', 'VolumeCapability'], 5: ['secrets', 'map'], 6: ['volumeContext', 'map'] },
    NodeUnstageVolumeRequest: { 1: ['volumeId', 'string'], 2: ['stagingTargetPath', 'string'] },
    NodePublishVolumeRequest: { 1: ['volumeId', 'string'], 2: ['publishContext', 'map'], 3: ['stagingTargetPath', 'string'], 4: ['targetPath', 'string'], 5: ['volumeCapability', 'VolumeCapability'], 6: ['readonly', 'bool'], 7: ['secrets', 'map'], 8: ['volumeContext', 'map'] },
    NodeUnpublishVolumeRequest: { 1: ['volumeId', 'string'], 2: ['targetPath', 'string'] },
    NodeGetVolumeStatsRequest: { 1: ['volumeId', 'string'], 2: ['volumePath', 'string'], 3: ['stagingTargetPath', 'string'] },
    NodeGetVolumeStatsResponse: { 1: ['usage', 'VolumeUsage', 'repeated'] },
    NodeExpandVolumeRequest: { 1: ['volumeId', 'string'], 2: ['volumePath', 'string'], 3: ['capacityRange', 'CapacityRange'], 4: ['stagingTargetPath', 'string'], 5: ['volumeCapability', 'VolumeCapability'], 6: ['secrets', 'map'] },
    Topology: { 1: ['segments', 'map'] },
    NodeServiceCapability: { 1: ['rpc', 'NodeServiceRpc'] },
    VolumeCapability: { 1: ['block', 'Empty'], 2: ['mount', 'MountVolume'], 3: ['accessMode', 'AccessMode'] },
    VolumeUsage: { 1: ['available', 'int64'], 2: ['total', 'int64'], 3: ['used', 'int64'], 4: ['unit', 'Unit'] },
    CapacityRange: { 1: ['requiredBytes', 'int64'] },
    NodeServiceRpc: { 1: ['type', 'NodeCapability'] },
    MountVolume: { 1: ['fsType', 'string'], 2: ['mountFlags', 'string', 'repeated'], 3: ['volumeMountGroup', 'string'] },
    AccessMode: { 1: ['mode', 'Mode'] },
  },
  calls: {
    NodeGetInfo: ['csi.v1.Node', 'Empty', 'NodeGetInfoResponse'],
    NodeGetCapabilities: ['csi.v1.Node', 'Empty', 'NodeGetCapabilitiesResponse'],
    NodeStageVolume: ['csi.v1.Node', 'NodeStageVolumeRequest', 'Empty'],
    NodeUnstageVolume: ['csi.v1.Node', 'NodeUnstageVolumeRequest', 'Empty'],
    NodePublishVolume: ['csi.v1.Node', 'NodePublishVolumeRequest', 'Empty'],
    NodeUnpublishVolume: ['csi.v1.Node', 'NodeUnpublishVolumeRequest', 'Empty'],
    NodeGetVolumeStats: ['csi.v1.Node', 'NodeGetVolumeStatsRequest', 'NodeGetVolumeStatsResponse'],
    NodeExpandVolume: ['csi.v1.Node', 'NodeExpandVolumeRequest', 'Empty'],
  },
};
