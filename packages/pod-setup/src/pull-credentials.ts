import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Pod, RegistryCredentials } from '@podwright/contracts';
import { ignoreMissing } from './machine/files';
import { credentialsFor, parseDockerConfig } from './docker-config';
import type { Workshop } from './workshop';

/** The pod's own, then the node's. A Secret that is missing or broken is reported: the image may need none. */
export async function pullCredentials(
  { objects, options, layout, recordEvent }: Workshop,
  { pod, image, signal }: { pod: Pod; image: string; signal: AbortSignal },
): Promise<RegistryCredentials[]> {
  const names = (pod.spec.imagePullSecrets ?? []).map(({ name }) => name).filter(Boolean);
  const readSecret = async (name: string): Promise<RegistryCredentials[] | undefined> => {
    const data = (await objects?.get('Secret', name, pod, signal))?.data;
    return parseDockerConfig(
      Buffer.from(data?.['.dockerconfigjson'] ?? data?.['.dockercfg'] ?? '', 'base64').toString(),
    );
  };
  const [fromSecrets, nodeConfig, fallback] = await Promise.all([
    Promise.all(names.map(readSecret)),
    readFile(join(layout.root, 'config.json'), 'utf8').catch(ignoreMissing),
    options.fallbackCredentials?.(image, signal),
  ]);

  const unusable = names.filter((_, index) => !fromSecrets[index]).join(', ');
  if (unusable) {
    const message = `Unable to retrieve some image pull secrets (${unusable}): each must exist and hold a Docker config`;
    recordEvent(pod, { type: 'Warning', reason: 'FailedToRetrieveImagePullSecret', message });
  }
  const own = fromSecrets.flatMap((entries) => entries ?? []);
  const ofNode = parseDockerConfig(nodeConfig ?? '') ?? [];
  return [...credentialsFor(image, own), ...credentialsFor(image, ofNode), ...(fallback ?? [])];
}
