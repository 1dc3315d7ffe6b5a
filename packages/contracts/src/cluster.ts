import type { Cancel } from './clock';
import type { AccessRequest, User } from './routes';
import { serviceKey } from './services';
import type { NodeObject, Taint } from './wire/node';

/** What admission needs to know of the Node. */
export interface NodeTraits {
  labels: Record<string, string>;
  taints: Taint[];
}

/** The Node as the API server has it. To change it, use `host.nodeReport`. */
export interface ClusterNode {
  /** Nothing until it has been read, and while the cluster has no such Node. */
  get(): NodeObject | undefined;
  /** Calls back after each change. The listener must not block. */
  follow(listener: () => void): Cancel;
  /**
   * Waits 2 s at most for the API server, then gives the last Node that was read, or else the configured one. Ask for a
   * `fresh` one before rejecting a pod: the scheduler may have seen a newer Node.
   */
  read(options?: { fresh?: boolean }): Promise<NodeObject>;
}

/** Each call asks the API server, and rejects if it cannot say. */
export interface AccessReviews {
  /** Who holds this bearer token, or nothing if it is not valid. */
  reviewToken: (token: string, signal: AbortSignal) => Promise<User | undefined>;
  /** Whether the user may do this to the node. */
  reviewAccess: (request: AccessRequest, signal: AbortSignal) => Promise<boolean>;
}

/** Gets the node its client certificate, and renews it. */
export interface ClientCertificate {
  /** Resolves once the kubeconfig can be used. Requests to the API server wait for it. */
  ready(): Promise<void>;
  /** The path of a certificate and its key, to use in place of the kubeconfig's. */
  file(): string | undefined;
  /** Calls back once a new certificate is in place. */
  follow(listener: () => void): Cancel;
}

/** Supplies the certificate of the kubelet's HTTP API, in place of a self-signed one. */
export interface ServingCertificate {
  /** Asked before each TLS handshake, which fails while there is none. Both are PEM. */
  current(): { cert: string; key: string } | undefined;
}

/** What is used of a `KubeConfig` of `@kubernetes/client-node`, so that no package needs its types to accept one. */
export interface KubeConfigLike {
  getCurrentCluster(): { server: string; proxyUrl?: string } | null;
  applyToHTTPSOptions(options: object): Promise<void>;
}

export const CLUSTER_NODE = serviceKey<ClusterNode>('cluster-node');
export const ACCESS_REVIEWS = serviceKey<AccessReviews>('access-reviews');
export const CLIENT_CERTIFICATE = serviceKey<ClientCertificate>('client-certificate');
export const SERVING_CERTIFICATE = serviceKey<ServingCertificate>('serving-certificate');
