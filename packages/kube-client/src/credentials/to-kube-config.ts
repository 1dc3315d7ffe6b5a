import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { trustedFor } from '@podwright/x509';
import type { Credentials } from './credentials';

/** A `KubeConfig` that asks for the credentials at each request, and so outlives their rotation. */
export async function toKubeConfig(credentials: Credentials): Promise<KubeConfig> {
  const { server, proxy, tls } = (await credentials.current()).route;
  const config = new KubeConfig();
  const cluster = {
    name: 'cluster',
    server: server.href.replace(/\/$/, ''),
    proxyUrl: proxy?.href,
    tlsServerName: tls.servername,
    // client-node takes an http server only with this.
    skipTLSVerify: !tls.rejectUnauthorized || server.protocol === 'http:',
  };
  config.loadFromClusterAndUser(cluster, { name: 'node' });
  config.addAuthenticator({
    isAuthProvider: ({ name }) => name === 'node',
    async applyAuthentication(_user, options: { headers?: object }) {
      const { route, headers } = await credentials.current();
      const { ca, cert, key } = route.tls;
      Object.assign(options, {
        ca: typeof ca === 'string' ? trustedFor('server', ca) : ca,
        cert,
        key,
        headers: { ...options.headers, ...headers },
      });
    },
  });
  return config;
}
