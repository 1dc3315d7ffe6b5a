import * as os from 'node:os';
import type { NodeIdentity, ObjectMeta, Quantity, Timestamp } from '@podwright/contracts';
import type { ClusterOptions, NodeInfo, Taint } from '../options';

export interface NodeCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastHeartbeatTime?: Timestamp;
  lastTransitionTime?: Timestamp;
}

export interface NodeStatus {
  conditions?: NodeCondition[];
  addresses?: { type: string; address: string }[];
  capacity?: Record<string, Quantity>;
  allocatable?: Record<string, Quantity>;
  daemonEndpoints?: { kubeletEndpoint: { Port: number } };
  nodeInfo?: Partial<NodeInfo> & { containerRuntimeVersion?: string };
}

export interface NodeObject {
  metadata: ObjectMeta;
  spec: { providerID?: string; taints?: Taint[]; podCIDR?: string; podCIDRs?: string[] };
  status: NodeStatus;
}

/** Tools read this as a Kubernetes version, so it names the oldest kubelet that Podwright stands in for. */
export const KUBELET_VERSION = 'v1.34.0+podwright';

const GO_NAMES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le', win32: 'windows' };

/** The Node as the options describe it, before anything is known of its health. */
export function describeNode({ name, ips }: NodeIdentity, options: ClusterOptions): NodeObject {
  const nodeInfo = {
    kernelVersion: os.release(),
    osImage: os.type(),
    operatingSystem: GO_NAMES[process.platform] ?? process.platform,
    architecture: GO_NAMES[process.arch] ?? process.arch,
    kubeletVersion: KUBELET_VERSION,
    ...options.nodeInfo,
  };
  const capacity = options.capacity ?? {
    cpu: String(os.availableParallelism()),
    memory: `${Math.floor(os.totalmem() / 1024)}Ki`,
    pods: '110',
  };
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': nodeInfo.operatingSystem,
    'kubernetes.io/arch': nodeInfo.architecture,
    'beta.kubernetes.io/os': nodeInfo.operatingSystem,
    'beta.kubernetes.io/arch': nodeInfo.architecture,
    ...options.labels,
  };
  return {
    metadata: { name, labels, annotations: { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' } },
    spec: { providerID: options.providerId, taints: options.taints },
    status: {
      addresses: [...ips.map((address) => ({ type: 'InternalIP', address })), { type: 'Hostname', address: name }],
      capacity,
      allocatable: options.allocatable ?? capacity,
      daemonEndpoints: { kubeletEndpoint: { Port: options.port ?? 10250 } },
      nodeInfo,
    },
  };
}
