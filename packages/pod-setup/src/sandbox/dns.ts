import type { Pod } from '@podwright/contracts';
import { clusterDnsFor, dnsConfigOf, mergeDns, usesClusterDns, type Dns } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import { machineResolvers, readResolvConf } from './resolv-conf';
import { word } from './words';

const NONE: Dns = { servers: [], searches: [], options: [] };

/** Nothing leaves the choice to the runtime. */
export async function dnsOf(deps: SetupDeps, pod: Pod): Promise<Dns | undefined> {
  const base = await byPolicy(deps, pod);
  if (!base && !pod.spec.dnsConfig) return undefined;

  const own = dnsConfigOf(pod);
  const fields = { options: own.options, nameservers: own.servers, searches: own.searches };
  for (const [field, texts] of Object.entries(fields)) for (const text of texts) word(text, `spec.dnsConfig.${field}`);
  return mergeDns(base ?? NONE, own, (message) =>
    deps.recordEvent(pod, { type: 'Warning', reason: 'DNSConfigForming', message }),
  );
}

async function byPolicy({ options, objects, recordEvent }: SetupDeps, pod: Pod): Promise<Dns | undefined> {
  const { dnsPolicy = 'ClusterFirst', hostNetwork = false } = pod.spec;
  const { resolvConf, clusterDns = [], clusterDomain } = options;
  if (dnsPolicy === 'None') return NONE;
  const ofNode = await (resolvConf === undefined
    ? machineResolvers(hostNetwork)
    : resolvConf && readResolvConf(resolvConf));

  if (usesClusterDns(pod)) {
    if (clusterDns.length > 0) {
      const namespace = word(pod.metadata.namespace, 'metadata.namespace');
      const { searches } = ofNode || NONE;
      return clusterDnsFor(namespace, { servers: clusterDns, domain: clusterDomain, searches });
    }
    // Only a cluster has a DNS service to miss.
    if (objects?.token) {
      const message = `The node has no clusterDNS, so this ${dnsPolicy} pod gets the Default policy`;
      recordEvent(pod, { type: 'Warning', reason: 'MissingClusterDNS', message });
    }
  }
  // Told nothing, a runtime would copy the very file that an empty `resolvConf` is there to keep out.
  return ofNode === '' ? { servers: ['127.0.0.1'], searches: ['.'], options: [] } : ofNode;
}
