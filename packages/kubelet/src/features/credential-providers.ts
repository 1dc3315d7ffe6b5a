import { PodwrightError } from '@podwright/contracts';
import { feature } from '../feature';
import { path } from '../settings/kinds';
import { optional } from '../settings/setting';

export const credentialProviders = feature({
  name: 'credential-providers',
  settings: {
    imageCredentialProviderConfig: optional(path, {
      flag: 'image-credential-provider-config',
      flagOnly: true,
      help: 'a CredentialProviderConfig, or a folder of them',
    }),
    imageCredentialProviderBinDir: optional(path, {
      flag: 'image-credential-provider-bin-dir',
      flagOnly: true,
      help: "the folder of the credential providers' programs",
    }),
  },
  async create({ imageCredentialProviderConfig: config, imageCredentialProviderBinDir: binDir }) {
    if (!config) return undefined;
    if (!binDir) {
      const message = '--image-credential-provider-config needs --image-credential-provider-bin-dir';
      throw new PodwrightError('invalid-config', message);
    }
    return (await import('@podwright/credential-providers')).credentialProviders({ config, binDir });
  },
});
