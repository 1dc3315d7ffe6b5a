import { join } from 'node:path';
import type { Cluster } from '@podwright/cluster';
import type { KubeletServerOptions } from '@podwright/server';
import { feature } from '../feature';
import { address, boolean, duration, oneOf, path, port } from '../settings/kinds';
import { optional, setting, type Values } from '../settings/setting';
import { cluster, PORT } from './cluster';

/** For a feature that only serves routes, and so is left out with the server. */
export const ENABLE_SERVER = { enableServer: setting(boolean, true, { flag: 'enable-server' }) };

export const TLS_FILES = {
  certDir: optional(path, {
    flag: 'cert-dir',
    flagOnly: true,
    help: 'where certificates are kept (default: pki in the root folder)',
  }),
  tlsCertFile: optional(path, { flag: 'tls-cert-file' }),
};

export const certDirOf = (certDir: string | undefined, rootDir: string): string => certDir ?? join(rootDir, 'pki');

const TLS_VERSIONS = {
  VersionTLS10: 'TLSv1',
  VersionTLS11: 'TLSv1.1',
  VersionTLS12: 'TLSv1.2',
  VersionTLS13: 'TLSv1.3',
} as const;

const SETTINGS = {
  ...ENABLE_SERVER,
  ...PORT,
  address: setting(address, '0.0.0.0', { flag: 'address' }),
  healthzBindAddress: setting(address, '127.0.0.1', { flag: 'healthz-bind-address' }),
  healthzPort: setting(port, 10248, { flag: 'healthz-port', zeroCounts: true }),
  ...TLS_FILES,
  tlsPrivateKeyFile: optional(path, { flag: 'tls-private-key-file' }),
  tlsMinVersion: setting(oneOf('VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'), 'VersionTLS12', {
    flag: 'tls-min-version',
  }),
  enableDebuggingHandlers: setting(boolean, true, { flag: 'enable-debugging-handlers' }),
  streamingConnectionIdleTimeout: setting(duration, '4h', {
    flag: 'streaming-connection-idle-timeout',
    zeroFlagCounts: true,
  }),
  'authentication.x509.clientCAFile': optional(path, { flag: 'client-ca-file' }),
  'authentication.anonymous.enabled': setting(boolean, false, { flag: 'anonymous-auth' }),
  'authentication.webhook.enabled': setting(boolean, true, { flag: 'authentication-token-webhook' }),
  'authentication.webhook.cacheTTL': setting(duration, '2m', {
    flag: 'authentication-token-webhook-cache-ttl',
    zeroFlagCounts: true,
  }),
  'authorization.mode': setting(oneOf('Webhook', 'AlwaysAllow'), 'Webhook', { flag: 'authorization-mode' }),
  'authorization.webhook.cacheAuthorizedTTL': setting(duration, '5m', {
    flag: 'authorization-webhook-cache-authorized-ttl',
    zeroFlagCounts: true,
  }),
  'authorization.webhook.cacheUnauthorizedTTL': setting(duration, '30s', {
    flag: 'authorization-webhook-cache-unauthorized-ttl',
    zeroFlagCounts: true,
  }),
};

export const metrics = feature({
  name: 'metrics',
  settings: ENABLE_SERVER,
  create: async ({ enableServer }) => (enableServer ? (await import('@podwright/insight')).metrics() : undefined),
});

export const server = feature({
  name: 'kubelet-server',
  settings: SETTINGS,
  async create(settings, kubelet) {
    if (!settings.enableServer) return undefined;
    const reviewer = await kubelet.pluginOf(cluster);
    if (!reviewer && settings['authorization.mode'] === 'Webhook') {
      kubelet.log.info(
        `With no cluster to ask, port ${settings.port} refuses every caller: authorization.mode is Webhook`,
      );
    }
    const { kubeletServer } = await import('@podwright/server');
    return kubeletServer(serverOptions(settings, kubelet.rootDir, reviewer));
  },
});

export function serverOptions(
  settings: Values<typeof SETTINGS>,
  rootDir: string,
  reviewer?: Pick<Cluster, 'reviewToken' | 'reviewAccess'>,
): KubeletServerOptions {
  const webhook = {
    reviewAccess: reviewer?.reviewAccess ?? (async () => false),
    cacheAllowedMs: settings['authorization.webhook.cacheAuthorizedTTL'],
    cacheDeniedMs: settings['authorization.webhook.cacheUnauthorizedTTL'],
  };
  return {
    address: settings.address,
    port: settings.port,
    healthz: settings.healthzPort > 0 ? { host: settings.healthzBindAddress, port: settings.healthzPort } : undefined,
    tls: {
      certFile: settings.tlsCertFile,
      keyFile: settings.tlsPrivateKeyFile,
      certDirectory: certDirOf(settings.certDir, rootDir),
      minVersion: TLS_VERSIONS[settings.tlsMinVersion],
    },
    authentication: {
      clientCaFile: settings['authentication.x509.clientCAFile'],
      anonymous: settings['authentication.anonymous.enabled'],
      reviewToken: settings['authentication.webhook.enabled'] ? reviewer?.reviewToken : undefined,
      cacheMs: settings['authentication.webhook.cacheTTL'],
    },
    authorization: settings['authorization.mode'] === 'AlwaysAllow' ? 'AlwaysAllow' : webhook,
    debuggingHandlers: settings.enableDebuggingHandlers,
    streamIdleMs: settings.streamingConnectionIdleTimeout,
  };
}
