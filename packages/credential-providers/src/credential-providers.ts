import {
  onAbort,
  type Cancel,
  type CredentialsContext,
  type Plugin,
  type RegistryCredentials,
} from '@podwright/contracts';
import { KUBE_CLIENT } from '@podwright/kube-client';
import { credentialsFor, locateImage } from '@podwright/pod-model';
import { readConfig } from './config';
import { execProvider } from './exec';
import { createProvider, type Provider } from './provider';

/** How long a pull waits for providers once it has some credentials to try. */
const WAIT_WITH_OTHERS_MS = 3000;

export interface CredentialProvidersOptions {
  /** A `CredentialProviderConfig` file, or a folder of them. */
  config: string;
  /** The folder of the providers' programs. */
  binDir: string;
}

/** Asks the kubelet's image credential providers before each pull. A bad configuration keeps the agent from starting. */
export function credentialProviders({ config, binDir }: CredentialProvidersOptions): Plugin {
  let providers: Provider[] = [];
  return {
    name: 'credential-providers',
    wants: [KUBE_CLIENT],
    async start(host) {
      providers = (await readConfig(config, binDir)).map((each) => createProvider(each, host, execProvider));
    },
    steps: [{ credentials: (image, context) => askAll(providers, image, context) }],
  };
}

/** The most specific first, and among equals in the order of the providers. */
export async function askAll(
  providers: Provider[],
  image: string,
  { pod, host, signal, hasOthers }: CredentialsContext,
): Promise<RegistryCredentials[]> {
  const answers = providers.map((): RegistryCredentials[] => []);
  const asking = new AbortController();
  const unlisten = onAbort(signal, () => asking.abort());
  let cancelWait: Cancel | undefined;

  await new Promise<unknown>((done) => {
    const limitWait = (): void => {
      if (!asking.signal.aborted) cancelWait ??= host.clock.after(WAIT_WITH_OTHERS_MS, () => done(undefined));
    };
    if (hasOthers) limitWait();
    const asked = providers.map(async (provider, index) => {
      answers[index] = credentialsFor(image, await provider(image, pod, asking.signal));
      if (answers[index].length > 0) limitWait();
    });
    void Promise.all(asked).then(done);
  });
  cancelWait?.();
  unlisten();
  asking.abort();

  // Docker sends credentials only to the server that they name, and a pattern names none.
  const server = locateImage(image)?.registry ?? '';
  return credentialsFor(image, answers.flat()).map((credentials) => ({ ...credentials, server }));
}
