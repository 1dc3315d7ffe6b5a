import type { AccessRequest, Address, Plugin, User } from '@podwright/contracts';

export type { AccessRequest, User };

export interface TlsOptions {
  /** PEM files, given together. When they change, new connections get the new certificate. */
  certFile?: string;
  keyFile?: string;
  /**
   * Without those two, or a plugin that provides `SERVING_CERTIFICATE`, the server signs a certificate of its own, keeps
   * it here as `kubelet.crt` and `kubelet.key`, and renews it. Without a folder, each start makes a new one.
   */
  certDirectory?: string;
  /** Defaults to `TLSv1.2`. */
  minVersion?: 'TLSv1' | 'TLSv1.1' | 'TLSv1.2' | 'TLSv1.3';
}

/** Who a caller is. With none of these set, nobody is let in. */
export interface AuthenticationOptions {
  /** A certificate signed by one of these CAs names a user by its common name, and groups by its organisations. */
  clientCaFile?: string;
  /** Who holds a bearer token, or nothing if it is not valid. */
  reviewToken?: (token: string, signal: AbortSignal) => Promise<User | undefined>;
  /** How long a review's answer is kept. Defaults to 2 minutes. */
  cacheMs?: number;
  /** Lets a caller with no credentials in as `system:anonymous`. One with bad credentials is refused all the same. */
  anonymous?: boolean;
}

export interface AuthorizationOptions {
  reviewAccess: (request: AccessRequest, signal: AbortSignal) => Promise<boolean>;
  /** Defaults to 5 minutes. */
  cacheAllowedMs?: number;
  /** Defaults to 30 s. */
  cacheDeniedMs?: number;
}

export interface KubeletServerOptions {
  /** Defaults to every address. */
  address?: string;
  /** Defaults to 10250. Zero picks a free one. */
  port?: number;
  /** Where `/healthz` alone is also served, in plain HTTP and to anyone. The kubelet's is 127.0.0.1:10248. */
  healthz?: Address;
  tls?: TlsOptions;
  authentication: AuthenticationOptions;
  authorization: AuthorizationOptions | 'AlwaysAllow';
  /** Prometheus text by path, beside the plugins' routes. */
  metrics?: Record<string, () => string | Promise<string>>;
  /** With false, logs, exec, attach and port-forward answer 405. */
  debuggingHandlers?: boolean;
  /** An exec, attach or port-forward that carries nothing for this long is closed. Defaults to 4 hours; zero, never. */
  streamIdleMs?: number;
}

export interface KubeletServer extends Plugin {
  /** The ports that it listens on, once it has started. */
  ports: () => { https?: number; healthz?: number };
}
