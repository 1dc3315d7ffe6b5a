import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { messageOf, PodwrightError } from '@podwright/contracts';
import type { Grant } from './exec-plugin';
import type { UserEntry } from './kubeconfig';

type Provider = NonNullable<UserEntry['auth-provider']>;

interface Issuer {
  refresh(token: string): Promise<{ id_token: string; refresh_token: string; expires_at: number }>;
}

/** Gives the ID token of an `oidc` provider. One that has expired is refreshed in `provider.config`, not on disk. */
export async function askAuthProvider(provider: Provider, signal: AbortSignal): Promise<Grant> {
  if (provider.name !== 'oidc') {
    const problem = `The kubeconfig's auth-provider ${provider.name} is one that kubectl has dropped too`;
    throw new PodwrightError('invalid-config', `${problem}. Use its exec plugin instead.`);
  }
  const signed = { headers: {} as Record<string, string> };
  const issuer = issuerOf(provider.config ?? {}, signal);
  await new OpenIDConnectAuth().applyAuthentication({ name: 'node', authProvider: provider }, signed, issuer);
  const token = signed.headers.Authorization?.replace(/^Bearer /, '');
  if (token) return { token, expiresAt: OpenIDConnectAuth.expirationFromToken(token) * 1000 };
  throw new PodwrightError(
    'invalid-config',
    "The kubeconfig's oidc provider has no valid id-token, and no refresh-token to get one with. Log in again.",
  );
}

/** client-node 1.4's own way to the issuer throws before it sends anything, and knows no secret or private CA. */
function issuerOf(config: Record<string, string>, signal: AbortSignal): Issuer {
  async function ask(url: string, form?: Record<string, string>): Promise<Record<string, string | undefined>> {
    const { 'idp-certificate-authority-data': data, 'idp-certificate-authority': file } = config;
    const ca = data ? Buffer.from(data, 'base64') : file ? await readFile(file) : undefined;
    const headers = form && { 'content-type': 'application/x-www-form-urlencoded' };
    const asking = request(url, { method: form ? 'POST' : 'GET', headers, ca, signal });
    const [reply] = (await once(asking.end(new URLSearchParams(form).toString()), 'response')) as [IncomingMessage];
    const body = await text(reply);
    if (reply.statusCode !== 200) throw new Error(`${url} answered ${reply.statusCode}`);
    return JSON.parse(body) as Record<string, string>;
  }

  return {
    async refresh(token) {
      const { 'idp-issuer-url': issuer = '', 'client-id': id = '', 'client-secret': secret } = config;
      try {
        const { token_endpoint: endpoint = '' } = await ask(
          `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`,
        );
        const form = { grant_type: 'refresh_token', refresh_token: token, client_id: id };
        const { id_token = '', refresh_token = token } = await ask(
          endpoint,
          secret ? { ...form, client_secret: secret } : form,
        );
        return { id_token, refresh_token, expires_at: OpenIDConnectAuth.expirationFromToken(id_token) };
      } catch (error) {
        // The parser's message would quote the answer, which may hold a token.
        const why = error instanceof SyntaxError ? 'its answer is not JSON' : messageOf(error);
        throw new PodwrightError('unavailable', `Cannot refresh the kubeconfig's id-token at ${issuer}: ${why}`);
      }
    },
  };
}
