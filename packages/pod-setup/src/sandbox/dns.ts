import type { Pod } from '@podwright/contracts';
import type { SetupDeps } from '../deps';
import { machineResolvers, readResolvConf, type Dns } from './resolv-conf';
import { word } from './words';

const MAX_SERVERS = 3;
const MAX_SEARCHES = 32;
const MAX_SEARCH_CHARACTERS = 2048;
const NONE: Dns = { servers: [], searches: [], options: [] };

/** Nothing leaves the choice to the runtime. */
export async function dnsOf(deps: SetupDeps, pod: Pod): Promise<Dns | undefined> {
  const base = await byPolicy(deps, pod);
  const { nameservers, searches, options } = pod.spec.dnsConfig ?? {};
  if (!base && !pod.spec.dnsConfig) return undefined;

  const merged = (inherited: string[] = [], own: string[] | undefined, field: string): string[] => [
    ...new Set([...inherited, ...(own ?? []).map((text) => word(text, `spec.dnsConfig.${field}`))]),
  ];
  const ownOptions = options?.map(({ name, value }) => (value ? `${name}:${value}` : name));
  const byName = new Map(merged(base?.options, ownOptions, 'options').map((text) => [text.split(':')[0], text]));
  const dns = {
    servers: merged(base?.servers, nameservers, 'nameservers'),
    searches: merged(base?.searches, searches, 'searches'),
    options: [...byName.values()],
  };
  return withinLimits(dns, (message) =>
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

  if (dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork)) {
    if (clusterDns.length > 0) {
      const namespace = word(pod.metadata.namespace, 'metadata.namespace');
      const ofCluster = clusterDomain
        ? [`${namespace}.svc.${clusterDomain}`, `svc.${clusterDomain}`, clusterDomain]
        : [];
      return { servers: clusterDns, searches: [...ofCluster, ...(ofNode || NONE).searches], options: ['ndots:5'] };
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

function withinLimits(dns: Dns, warn: (message: string) => void): Dns {
  const servers = dns.servers.slice(0, MAX_SERVERS);
  const searches = dns.searches.slice(0, MAX_SEARCHES);
  while (searches.join(' ').length > MAX_SEARCH_CHARACTERS) searches.pop();
  if (servers.length < dns.servers.length) warn(`Nameserver limits were exceeded. Applied: ${servers.join(' ')}`);
  if (searches.length < dns.searches.length) warn(`Search Line limits were exceeded. Applied: ${searches.join(' ')}`);
  return { ...dns, servers, searches };
}
