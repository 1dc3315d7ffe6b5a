import { join } from 'node:path';
import type { Cluster } from '@podwright/cluster';
import type { Log, Plugin } from '@podwright/contracts';
import { metrics } from '@podwright/insight';
import type { KubeletServerOptions } from '@podwright/server';
import type { Settings } from '../config/settings';
import type { AgentFlags } from '../flags/agent-flags';

interface Parts {
  flags: Pick<AgentFlags, 'rootDir' | 'certDir'>;
  settings: Settings;
  cluster?: Pick<Cluster, 'reviewToken' | 'reviewAccess'>;
  log: Log;
}

const TLS_VERSIONS = {
  VersionTLS10: 'TLSv1',
  VersionTLS11: 'TLSv1.1',
  VersionTLS12: 'TLSv1.2',
  VersionTLS13: 'TLSv1.3',
} as const;

/** The kubelet's HTTP API, and the metrics that it serves. */
export async function serverPlugins(parts: Parts): Promise<Plugin[]> {
  const { settings, cluster, log } = parts;
  if (!settings.enableServer) return [];
  if (!cluster && settings['authorization.mode'] === 'Webhook') {
    log.info(`With no cluster to ask, port ${settings.port} refuses every caller: authorization.mode is Webhook`);
  }
  const { kubeletServer } = await import('@podwright/server');
  const counted = metrics();
  return [counted, kubeletServer({ ...serverOptions(parts), metrics: counted.routes })];
}

export function serverOptions({ flags, settings, cluster }: Omit<Parts, 'log'>): KubeletServerOptions {
  const webhook = {
    reviewAccess: cluster?.reviewAccess ?? (async () => false),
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
      certDirectory: flags.certDir ?? join(flags.rootDir, 'pki'),
      minVersion: TLS_VERSIONS[settings.tlsMinVersion],
    },
    authentication: {
      clientCaFile: settings['authentication.x509.clientCAFile'],
      anonymous: settings['authentication.anonymous.enabled'],
      reviewToken: settings['authentication.webhook.enabled'] ? cluster?.reviewToken : undefined,
      cacheMs: settings['authentication.webhook.cacheTTL'],
    },
    authorization: settings['authorization.mode'] === 'AlwaysAllow' ? 'AlwaysAllow' : webhook,
    debuggingHandlers: settings.enableDebuggingHandlers,
    streamIdleMs: settings.streamingConnectionIdleTimeout,
  };
}
