import type { Cancel } from './clock';
import type { Quantity } from './wire/meta';

export interface NodeCondition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
}

export interface NodeAddress {
  /** `InternalIP`, `ExternalIP`, `Hostname`, `InternalDNS` or `ExternalDNS`. */
  type: string;
  address: string;
}

/** What the node says of itself. In a cluster it goes into the Node object. */
export interface NodeReport {
  capacity?: Record<string, Quantity>;
  /** A resource that is left out here is allocatable in full. */
  allocatable?: Record<string, Quantity>;
  /** Any but `Ready`, which follows from `notReady`. */
  conditions?: NodeCondition[];
  /** Why the node cannot take pods. The Node is Ready while no plugin gives a reason. */
  notReady?: string[];
  addresses?: NodeAddress[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  images?: { names: string[]; sizeBytes?: number }[];
  volumesInUse?: string[];
}

export interface NodeReporter {
  /**
   * Replaces this plugin's share. Throws `conflict`, and changes nothing, if another plugin reports one of its
   * resources, conditions, labels or annotations.
   */
  set(share: NodeReport): void;
  /** All shares, merged. It is the same object until one changes. */
  get(): Required<NodeReport>;
  /** Calls back after each change. The listener must not block. */
  follow(listener: () => void): Cancel;
}
