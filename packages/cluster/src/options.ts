import type { Plugin, Quantity } from '@podwright/contracts';

export interface Taint {
  key: string;
  value?: string;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`. */
  effect: string;
}

/** A Node's `status.nodeInfo`. */
export interface NodeInfo {
  machineID: string;
  systemUUID: string;
  bootID: string;
  kernelVersion: string;
  osImage: string;
  /** As Go names them: `linux`, `amd64`. */
  operatingSystem: string;
  architecture: string;
  kubeletVersion: string;
}

/** What the machine is short of. */
export interface Pressure {
  memory?: boolean;
  disk?: boolean;
  pid?: boolean;
}

/** The node's name and addresses are the agent's. */
export interface ClusterOptions {
  /** The path of a kubeconfig. Its current context is used. */
  kubeconfig: string;
  /** Beside the standard ones for the host name, OS and architecture. */
  labels?: Record<string, string>;
  /** Set when the Node is created. After that its taints are the cluster's to change. */
  taints?: Taint[];
  providerId?: string;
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

/** What admission needs to know of the Node. */
export interface NodeTraits {
  labels: Record<string, string>;
  taints: Taint[];
}

export interface ClusterUser {
  name: string;
  uid?: string;
  groups: string[];
  extra?: Record<string, string[]>;
}

export interface AccessRequest {
  user: ClusterUser;
  verb: string;
  /** Of this node, such as `proxy` or `metrics`. */
  subresource: string;
}

/** A plugin, with what its neighbours need of the cluster. Its methods may be passed on unbound. */
export interface Cluster extends Plugin {
  /**
   * Waits for the first read of the Node. While the API server does not answer it gives the last that it read, or else
   * the configured ones. Ask for `fresh` ones before rejecting a pod: the scheduler may have seen a newer Node.
   */
  nodeTraits: (options?: { fresh?: boolean }) => Promise<NodeTraits>;
  /** Who holds this bearer token, or nothing if it is not valid. Rejects if the API server cannot say. */
  reviewToken: (token: string, signal: AbortSignal) => Promise<ClusterUser | undefined>;
  /** Whether the user may do this to the node. Rejects if the API server cannot say. */
  reviewAccess: (request: AccessRequest, signal: AbortSignal) => Promise<boolean>;
}
