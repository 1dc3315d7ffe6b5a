import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { hasCode, type PodStep, type RegistryCredentials, type StepContext } from '@podwright/contracts';
import { credentialsFor } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import { createPacer, mapLimited } from '../pacing';
import { parseDockerConfig } from './docker-config';

/** The pod's own. A Secret that is missing or broken is reported: the image may need none. */
export async function secretCredentials(
  image: string,
  { pod, host, signal }: StepContext<SetupDeps>,
): Promise<RegistryCredentials[]> {
  const names = [...new Set(pod.spec.imagePullSecrets?.map(({ name }) => name))].filter(Boolean);
  const secrets = await mapLimited(names, async (name) => host.objects?.get('Secret', name, pod, signal));
  const pace = createPacer(signal);
  const matching: RegistryCredentials[][] = [];
  const unusable: string[] = [];
  for (const [index, secret] of secrets.entries()) {
    await pace();
    const encoded = secret?.data?.['.dockerconfigjson'] ?? secret?.data?.['.dockercfg'] ?? '';
    const entries = parseDockerConfig(new TextDecoder().decode(Buffer.from(encoded, 'base64')));
    if (entries) matching.push(credentialsFor(image, entries));
    else unusable.push(names[index]!);
  }
  if (unusable.length > 0) {
    const message = `Unable to retrieve some image pull secrets (${unusable.join(', ')}): each must exist and hold a Docker config`;
    host.recordEvent(pod, { type: 'Warning', reason: 'FailedToRetrieveImagePullSecret', message });
  }
  return credentialsFor(image, matching.flat());
}

/** The node's registry logins, from the first file that has any. */
export const nodeCredentialsStep: PodStep<SetupDeps> = {
  async credentials(image, { host }) {
    for (const file of dockerConfigFiles(host)) {
      const bytes = await readFile(file).catch((error: unknown) => {
        if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES')) throw error;
      });
      const entries = bytes ? parseDockerConfig(new TextDecoder().decode(bytes)) : undefined;
      if (entries?.length) return credentialsFor(image, entries);
    }
    return [];
  },
};

function dockerConfigFiles({ layout, options }: SetupDeps): string[] {
  if (!options.searchDockerConfig) return [join(layout.root, 'config.json')];
  return [
    ...[layout.root, '.', join(homedir(), '.docker'), '/.docker'].map((folder) => join(folder, 'config.json')),
    ...[layout.root, '.', homedir(), '/'].map((folder) => join(folder, '.dockercfg')),
  ];
}

export const fallbackCredentialsStep: PodStep<SetupDeps> = {
  credentials: (image, { host, signal }) => host.options.fallbackCredentials?.(image, signal) ?? [],
};
