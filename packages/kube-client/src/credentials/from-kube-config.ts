import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { PodwrightError, withDeadline, type KubeConfigLike } from '@podwright/contracts';
import type { Scope } from '../scope';
import { PLUGIN_TIMEOUT_MS, REREAD_MS, sharedAccess, type Access, type Credentials } from './credentials';
import { proxyFor } from './proxy';

/** Lets the caller's `KubeConfig` authenticate, in whichever way it knows. The connections stay ours. */
export function kubeConfigCredentials(config: KubeConfigLike, { clock, signal }: Scope): Credentials {
  currentCluster(config);
  let cached: { access: Access; at: number } | undefined;

  async function read(): Promise<Access> {
    const { server, proxyUrl } = currentCluster(config);
    const options: Omit<RequestOptions, 'headers'> & { headers?: OutgoingHttpHeaders } = {};
    const deadline = { clock, signal, ms: PLUGIN_TIMEOUT_MS, what: "The KubeConfig's authentication" };
    await withDeadline(deadline, () => config.applyToHTTPSOptions(options));
    const { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized = true, auth } = options;
    const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const);
    return {
      route: {
        server,
        proxy: proxyFor(server, proxyUrl, process.env),
        tls: { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized },
      },
      headers: {
        ...(auth && { authorization: `Basic ${Buffer.from(auth).toString('base64')}` }),
        ...Object.fromEntries(headers),
      },
    };
  }

  return {
    current: sharedAccess(async () => {
      // A KubeConfig reads its files, synchronously, each time that it is asked.
      if (!cached || clock.monotonic() - cached.at >= REREAD_MS)
        cached = { access: await read(), at: clock.monotonic() };
      return cached.access;
    }),
    invalidate: () => (cached = undefined),
  };
}

function currentCluster(config: KubeConfigLike): { server: URL; proxyUrl?: string } {
  const cluster = config.getCurrentCluster();
  if (cluster && /^https?:/i.test(cluster.server) && URL.canParse(cluster.server)) {
    return { server: new URL(cluster.server), proxyUrl: cluster.proxyUrl };
  }
  throw new PodwrightError(
    'invalid-config',
    cluster
      ? `The KubeConfig's server ${JSON.stringify(cluster.server)} is not an http or https URL. Correct it.`
      : 'The KubeConfig has no current cluster. Load it first, as with loadFromDefault().',
  );
}
