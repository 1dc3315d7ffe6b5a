// Kubernetes objects as they are on the wire: plain JSON. These types name the fields that Podwright reads.
// The others stay in the object from source to sink.

/** RFC 3339. */
export type Timestamp = string;
/** Such as `128Mi`, `250m` or `0.5`. */
export type Quantity = string | number;

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  generation?: number;
  resourceVersion?: string;
  creationTimestamp?: Timestamp;
  deletionTimestamp?: Timestamp;
  deletionGracePeriodSeconds?: number;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

/** What identifies a pod. Every pod's `metadata` is one. */
export interface PodRef {
  name: string;
  namespace: string;
  uid: string;
}
