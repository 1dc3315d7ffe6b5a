import type { NodeAddress, NodeCondition, NodeReport } from '../node-report';
import type { ObjectMeta, Quantity, Timestamp } from './meta';

export interface Taint {
  key: string;
  value?: string;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`. */
  effect: string;
}

/** The machine's part of a Node's `status.nodeInfo`. */
export interface NodeInfo {
  machineID: string;
  systemUUID: string;
  bootID: string;
  kernelVersion: string;
  osImage: string;
  /** As Go names them: `linux`, `amd64`. */
  operatingSystem: string;
  architecture: string;
}

export interface NodeStatus {
  conditions?: (NodeCondition & { lastHeartbeatTime?: Timestamp; lastTransitionTime?: Timestamp })[];
  addresses?: NodeAddress[];
  capacity?: Record<string, Quantity>;
  allocatable?: Record<string, Quantity>;
  daemonEndpoints?: { kubeletEndpoint: { Port: number } };
  nodeInfo?: Partial<NodeInfo> & { kubeletVersion?: string; containerRuntimeVersion?: string };
  images?: NodeReport['images'];
  volumesInUse?: string[];
  volumesAttached?: { name: string; devicePath: string }[];
  runtimeHandlers?: { name: string; features: { recursiveReadOnlyMounts: boolean; userNamespaces: boolean } }[];
  features?: { supplementalGroupsPolicy?: boolean };
  declaredFeatures?: string[];
}

/** A core/v1 Node. */
export interface NodeObject {
  metadata: ObjectMeta;
  spec: { providerID?: string; taints?: Taint[]; podCIDR?: string; podCIDRs?: string[]; unschedulable?: boolean };
  status: NodeStatus;
}
