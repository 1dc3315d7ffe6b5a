import type { AccessReviews, NodeInfo as MachineInfo, NodeTraits, Plugin, Quantity, Taint } from '@podwright/contracts';

/** A Node's `status.nodeInfo`. */
export interface NodeInfo extends MachineInfo {
  kubeletVersion: string;
}

/** What the machine is short of. */
export interface Pressure {
  memory?: boolean;
  disk?: boolean;
  pid?: boolean;
}

/** The node's name and addresses are the agent's. What a plugin puts in `host.nodeReport` goes before these. */
export interface ClusterOptions<Kubeconfig = string> {
  /** The path of a kubeconfig, or a `KubeConfig` of `@kubernetes/client-node`. Its current context is used. */
  kubeconfig: Kubeconfig;
  /** Beside the standard ones for the host name, OS and architecture. */
  labels?: Record<string, string>;
  /** Set when the Node is created. After that its taints are the cluster's to change. */
  taints?: Taint[];
  providerId?: string;
  /**
   * A cloud's controller initialises the Node and owns its addresses, as under `--cloud-provider=external`. It is told
   * of `nodeIps`, if the operator chose any.
   */
  externalCloud?: { nodeIps?: string[] };
  /** With false it waits for someone else to create the Node. */
  registerNode?: boolean;
  /** Defaults to this machine's CPUs and memory, and 110 pods. */
  capacity?: Record<string, Quantity>;
  /** Defaults to the capacity. */
  allocatable?: Record<string, Quantity>;
  /** What is left out comes from `node:os`, or stays empty. */
  nodeInfo?: Partial<NodeInfo>;
  /** Asked at each check of the node. */
  pressure?: () => Pressure | Promise<Pressure>;
  /** Where the API server finds the kubelet's HTTP API. Defaults to 10250. */
  port?: number;
  /** How often the runtime and the pressure are checked. Defaults to 10 s. */
  checkPeriodMs?: number;
  /** How often the Node's status is sent when nothing has changed. Defaults to 5 minutes. */
  reportPeriodMs?: number;
  /** The Lease is renewed four times in this long. Defaults to 40. */
  leaseSeconds?: number;
  /** Defaults to 50. Zero lifts the limit. */
  eventsPerSecond?: number;
  /** Defaults to 100. */
  eventBurst?: number;
}

export type NodeOptions = Omit<ClusterOptions, 'kubeconfig'>;

/** A plugin. Its methods, which may be passed on unbound, are also there as `CLUSTER_NODE` and `ACCESS_REVIEWS`. */
export interface Cluster extends Plugin, AccessReviews {
  /**
   * Waits for the first read of the Node. While the API server does not answer it gives the last that it read, or else
   * the configured ones. Ask for `fresh` ones before rejecting a pod: the scheduler may have seen a newer Node.
   */
  nodeTraits: (options?: { fresh?: boolean }) => Promise<NodeTraits>;
}
