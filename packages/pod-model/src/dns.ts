import type { Pod, SandboxConfig } from '@podwright/contracts';

export type Dns = NonNullable<SandboxConfig['dns']>;

const MAX_SERVERS = 3;
const MAX_SEARCHES = 32;
const MAX_SEARCH_CHARACTERS = 2048;

export function usesClusterDns({ spec: { dnsPolicy = 'ClusterFirst', hostNetwork } }: Pod): boolean {
  return dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork);
}

/** What a pod that uses the cluster's DNS inherits. The node's `searches` come after the cluster's. */
export function clusterDnsFor(
  namespace: string,
  { servers, domain, searches }: { servers: string[]; domain?: string; searches: string[] },
): Dns {
  const ofCluster = domain ? [`${namespace}.svc.${domain}`, `svc.${domain}`, domain] : [];
  return { servers, searches: [...ofCluster, ...searches], options: ['ndots:5'] };
}

/** The pod's own `dnsConfig`. Its words are not checked. */
export function dnsConfigOf({ spec }: Pod): Dns {
  const { nameservers, searches, options } = spec.dnsConfig ?? {};
  return {
    servers: nameservers ?? [],
    searches: searches ?? [],
    options: (options ?? []).map(({ name, value }) => (value ? `${name}:${value}` : name)),
  };
}

/** Drops repeats, and lets an option replace an earlier one of its name. `warn` is told of each limit that cuts a list. */
export function mergeDns(inherited: Dns, own: Dns, warn?: (message: string) => void): Dns {
  const merged = (field: keyof Dns): string[] => [...new Set([...inherited[field], ...own[field]])];
  const [allServers, allSearches] = [merged('servers'), merged('searches')];
  const servers = allServers.slice(0, MAX_SERVERS);
  const searches = allSearches.slice(0, MAX_SEARCHES);
  while (searches.join(' ').length > MAX_SEARCH_CHARACTERS) searches.pop();
  if (servers.length < allServers.length) warn?.(`Nameserver limits were exceeded. Applied: ${servers.join(' ')}`);
  if (searches.length < allSearches.length) warn?.(`Search Line limits were exceeded. Applied: ${searches.join(' ')}`);
  const byName = new Map(merged('options').map((text) => [text.split(':')[0], text]));
  return { servers, searches, options: [...byName.values()] };
}

export function formatResolvConf({ servers, searches, options }: Dns): string {
  const lines = [['search', ...searches], ...servers.map((server) => ['nameserver', server]), ['options', ...options]];
  return lines.flatMap((words) => (words.length > 1 ? `${words.join(' ')}\n` : [])).join('');
}
