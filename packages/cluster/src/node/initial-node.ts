import * as os from 'node:os';
import type { NodeIdentity, NodeObject } from '@podwright/contracts';
import { goNameOf } from '@podwright/pod-model';
import type { NodeOptions } from '../options';

/** Tools read this as a Kubernetes version, so it names the oldest kubelet that Podwright stands in for. */
export const KUBELET_VERSION = 'v1.34.0+podwright';

/** A cloud's controller initialises only the Nodes that have this. */
const UNINITIALIZED = { key: 'node.cloudprovider.kubernetes.io/uninitialized', value: 'true', effect: 'NoSchedule' };

/** The Node as the options describe it, before anything is known of its health or any plugin has reported. */
export function initialNode({ name, ips }: NodeIdentity, options: NodeOptions): NodeObject {
  const nodeInfo = {
    kernelVersion: os.release(),
    osImage: os.type(),
    operatingSystem: goNameOf(process.platform),
    architecture: goNameOf(process.arch),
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
  const { externalCloud, taints } = options;
  const providedIps = externalCloud?.nodeIps?.join(',');
  const annotations = {
    'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
    ...(providedIps && { 'alpha.kubernetes.io/provided-node-ip': providedIps }),
  };
  const needsTaint = externalCloud && !taints?.some(({ key }) => key === UNINITIALIZED.key);
  return {
    metadata: { name, labels, annotations },
    spec: { providerID: options.providerId, taints: needsTaint ? [...(taints ?? []), UNINITIALIZED] : taints },
    status: {
      addresses: [...ips.map((address) => ({ type: 'InternalIP', address })), { type: 'Hostname', address: name }],
      capacity,
      allocatable: options.allocatable ?? capacity,
      daemonEndpoints: { kubeletEndpoint: { Port: options.port ?? 10250 } },
      nodeInfo,
    },
  };
}
