import { PodwrightError, type PluginHost, type Pod } from '@podwright/contracts';
import { KUBE_CLIENT, pathIn } from '@podwright/kube-client';
import type { TokenAttributes } from './config';
import type { Request } from './exec';
import { createExpiringMap } from './expiring-map';

/** A token is used again for this part of its life, as the kubelet's are. */
const TOKEN_REUSE = 0.8;

/** On whose behalf a provider is asked. */
export interface Identity {
  request: Omit<Request, 'image'>;
  /** Answers are shared only among pods that have the same. */
  cacheKey: unknown[];
}

/** Resolves to nothing for a pod that the provider is not to be asked about. */
export type Identify = (pod: Pod, signal: AbortSignal) => Promise<Identity | undefined>;

const THE_NODE: Identity = { request: {}, cacheKey: [] };

export function createIdentify(attributes: TokenAttributes | undefined, host: PluginHost): Identify {
  if (!attributes) return async () => THE_NODE;
  const { audience, cacheType, requireServiceAccount, requiredAnnotations, optionalAnnotations } = attributes;
  const tokens = createExpiringMap<string>(host.clock);

  return async (pod, signal) => {
    const { namespace } = pod.metadata;
    const name = pod.spec.serviceAccountName;
    if (!name) return requireServiceAccount ? undefined : THE_NODE;
    const client = host.find(KUBE_CLIENT);
    if (!client || !host.objects?.token) {
      throw new PodwrightError('unsupported', 'it needs a service account token, and this node is in no cluster');
    }

    type ServiceAccount = { metadata: { uid: string; annotations?: Record<string, string> } };
    const { metadata } = await client.request<ServiceAccount>('GET', pathIn(namespace, 'serviceaccounts', name), {
      signal,
    });
    const { uid, annotations = {} } = metadata;
    if (!requiredAnnotations.every((key) => Object.hasOwn(annotations, key))) return undefined;
    const keys = [...requiredAnnotations, ...optionalAnnotations].filter((key) => Object.hasOwn(annotations, key));
    const serviceAccountAnnotations = Object.fromEntries(keys.map((key) => [key, annotations[key]!]));

    const tokenKey = `${pod.metadata.uid} ${uid}`;
    let serviceAccountToken = tokens.get(tokenKey);
    if (!serviceAccountToken) {
      const { token, expiresAt } = await host.objects.token({ audience }, pod, signal);
      tokens.set(tokenKey, token, (expiresAt - host.clock.now()) * TOKEN_REUSE);
      serviceAccountToken = token;
    }
    return {
      request: { serviceAccountToken, serviceAccountAnnotations },
      cacheKey: [namespace, name, uid, serviceAccountAnnotations, cacheType === 'Token' && serviceAccountToken],
    };
  };
}
