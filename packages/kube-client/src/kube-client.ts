import type { KubeConfig } from '@kubernetes/client-node';
import { onAbort, serviceKey, type ClientCertificate, type KubeConfigLike } from '@podwright/contracts';
import { createApi, type Api } from './api';
import { deferredCredentials, type Credentials } from './credentials/credentials';
import { kubeConfigCredentials } from './credentials/from-kube-config';
import { fileCredentials } from './credentials/kubeconfig-file';
import type { ApiObject } from './managed-fields';
import { startReflector, type Reflector, type ReflectorOptions } from './reflector';
import { createScope, type Scope } from './scope';

export interface KubeClient extends Api {
  /** Lists a collection and follows its changes, through any failure. */
  reflect<T extends ApiObject>(options: ReflectorOptions<T>): Reflector;
  /** For `CoreV1Api` and the rest. It follows this client's credentials. The first call loads client-node. */
  kubeConfig(): Promise<KubeConfig>;
}

/** The API server, with the node's own credentials. `joinCluster` provides it. */
export const KUBE_CLIENT = serviceKey<KubeClient>('kube-client');

export interface KubeClientOptions {
  /** The path of a kubeconfig, or a loaded `KubeConfig`. Its current context is used. */
  kubeconfig: string | KubeConfigLike;
  /** With this, the kubeconfig is first read when the certificate is ready, and again after each rotation. */
  certificate?: ClientCertificate;
  /** Defaults to `podwright`. */
  userAgent?: string;
}

/**
 * Rejects with `invalid-config` for a kubeconfig that cannot be used, and never waits for the API server. Its
 * connections and reflectors end when the scope's signal aborts.
 */
export async function createKubeClient(options: KubeClientOptions, parent: Scope): Promise<KubeClient> {
  const { kubeconfig, certificate, userAgent = 'podwright' } = options;
  const scope = createScope(parent);
  const open = async (): Promise<Credentials> =>
    typeof kubeconfig === 'string'
      ? fileCredentials(kubeconfig, scope, certificate)
      : kubeConfigCredentials(kubeconfig, scope);
  const credentials = certificate ? deferredCredentials(() => certificate.ready().then(open)) : await open();
  if (certificate) {
    const unfollow = certificate.follow(() => credentials.invalidate('changed'));
    onAbort(scope.signal, unfollow);
  }
  const api = createApi(credentials, scope, userAgent);
  return {
    ...api,
    reflect: (reflected) => startReflector(api, scope, reflected),
    async kubeConfig() {
      if (typeof kubeconfig !== 'string') return kubeconfig as KubeConfig;
      const { toKubeConfig } = await import('./credentials/to-kube-config');
      return toKubeConfig(credentials);
    },
  };
}
