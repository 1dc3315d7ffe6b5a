import type { ObjectMeta, PodRef, Timestamp } from './meta';

export interface ConfigMap {
  metadata: ObjectMeta;
  data?: Record<string, string>;
  /** Base64. */
  binaryData?: Record<string, string>;
}

export interface Secret {
  metadata: ObjectMeta;
  type?: string;
  /** Base64. */
  data?: Record<string, string>;
}

export interface Service {
  metadata: ObjectMeta;
  spec: { clusterIP?: string; ports?: { name?: string; port: number; protocol?: string }[] };
}

/** A core/v1 Event about a pod. A repeat has the same name and a higher `count`. */
export interface PodEvent {
  apiVersion: 'v1';
  kind: 'Event';
  metadata: { name: string; namespace: string };
  involvedObject: PodRef & { apiVersion: 'v1'; kind: 'Pod'; fieldPath?: string };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  count: number;
  firstTimestamp: Timestamp;
  lastTimestamp: Timestamp;
  source: { component: string; host: string };
}

/** A core/v1 Event about the node. */
export interface NodeEvent extends Omit<PodEvent, 'involvedObject'> {
  involvedObject: { apiVersion: 'v1'; kind: 'Node'; name: string; uid: string };
}
