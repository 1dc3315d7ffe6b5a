import { PodwrightError } from '@podwright/contracts';
import type { Grant } from './exec-plugin';
import type { UserEntry } from './kubeconfig';

/** Gives the ID token of an `oidc` provider, which client-node refreshes in `provider.config` once it has expired. */
export async function askAuthProvider(provider: NonNullable<UserEntry['auth-provider']>): Promise<Grant> {
  if (provider.name !== 'oidc') {
    const problem = `The kubeconfig's auth-provider ${provider.name} is one that kubectl has dropped too`;
    throw new PodwrightError('invalid-config', `${problem}. Use its exec plugin instead.`);
  }
  // The package's index would load every generated API class with it.
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const request = { headers: {} as Record<string, string> };
  await new OpenIDConnectAuth().applyAuthentication({ name: 'node', authProvider: provider }, request);
  const token = request.headers.Authorization?.replace(/^Bearer /, '');
  if (token) return { token, expiresAt: OpenIDConnectAuth.expirationFromToken(token) * 1000 };
  throw new PodwrightError(
    'invalid-config',
    "The kubeconfig's oidc provider has no valid id-token, and no refresh-token to get one with. Log in again.",
  );
}
