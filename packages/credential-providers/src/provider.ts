import { messageOf, withDeadline, type PluginHost, type Pod, type RegistryCredentials } from '@podwright/contracts';
import { credentialsFor, locateImage } from '@podwright/pod-model';
import type { ProviderConfig } from './config';
import { CACHE_KEY_TYPES, type Exec, type Request, type Response } from './exec';
import { createExpiringMap } from './expiring-map';
import { createIdentify } from './identity';

const RUN_TIMEOUT_MS = 60_000;
/** Longer than a pull's longest back-off, so that the next try finds the answer that came too late for the last. */
const UNCLAIMED_MS = 420_000;

/** Never rejects: a failure is logged. An abort leaves the program running, and its answer to the next who asks. */
export type Provider = (image: string, pod: Pod, signal: AbortSignal) => Promise<RegistryCredentials[]>;

export function createProvider(config: ProviderConfig, host: PluginHost, exec: Exec): Provider {
  const { clock } = host;
  const patterns = config.matchImages.map((server) => ({ server }));
  const identify = createIdentify(config.token, host);
  const cache = createExpiringMap<RegistryCredentials[]>(clock);
  /** By image and identity: the runs whose answer no pull has had yet. */
  const runs = createExpiringMap<Promise<RegistryCredentials[]>>(clock);

  function logFailure(image: string, error: unknown): [] {
    const fields = { provider: config.name, image, error: messageOf(error) };
    if (!host.signal.aborted) host.log.warn('An image credential provider failed', fields);
    return [];
  }

  async function run(request: Request): Promise<Response> {
    const deadline = { clock, ms: RUN_TIMEOUT_MS, signal: host.signal, what: 'it' };
    const response = await withDeadline(deadline, (signal) => exec(config, request, signal));
    const { serviceAccountToken: token } = request;
    // One pod's token would be handed to the account's other pods.
    if (
      config.token?.cacheType === 'ServiceAccount' &&
      response.credentials.some(({ password }) => password === token)
    ) {
      throw new Error("it gave the pod's token as a password, which needs the cacheType Token");
    }
    return response;
  }

  async function provide(image: string, pod: Pod, signal: AbortSignal): Promise<RegistryCredentials[]> {
    const location = locateImage(image);
    if (!location || credentialsFor(image, patterns).length === 0) return [];
    const identity = await identify(pod, signal);
    if (!identity) return [];
    const scopes = { Image: `${location.registry}/${location.repository}`, Registry: location.registry, Global: '' };
    const keyOf = (type: Response['cacheKeyType']): string => JSON.stringify([scopes[type], identity.cacheKey]);
    const cached = CACHE_KEY_TYPES.map((type) => cache.get(keyOf(type))).find(Boolean);
    if (cached) return cached;

    const key = keyOf('Image');
    let answer = runs.get(key);
    if (!answer) {
      answer = run({ image: scopes.Image, ...identity.request }).then(
        ({ cacheKeyType, cacheMs, credentials }) => {
          cache.set(keyOf(cacheKeyType), credentials, cacheMs);
          if (cacheMs > 0) runs.delete(key);
          return credentials;
        },
        (error: unknown) => {
          runs.delete(key);
          return logFailure(image, error);
        },
      );
      runs.set(key, answer, UNCLAIMED_MS);
    }
    const credentials = await answer;
    if (!signal.aborted && runs.get(key) === answer) runs.delete(key);
    return credentials;
  }

  return (image, pod, signal) =>
    provide(image, pod, signal).catch((error: unknown) => (signal.aborted ? [] : logFailure(image, error)));
}
