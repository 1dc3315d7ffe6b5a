import { readFile } from 'node:fs/promises';
import { messageOf, PodwrightError } from '@podwright/contracts';
import type { Dns } from '@podwright/pod-model';

export function parseResolvConf(text: string): Dns {
  const dns: Dns = { servers: [], searches: [], options: [] };
  for (const line of text.split('\n')) {
    const [keyword, ...values] = line.split(/[#;]/, 1)[0]!.trim().split(/\s+/);
    if (keyword === 'nameserver' && values[0]) dns.servers.push(values[0]);
    if (keyword === 'search') dns.searches = values.map((domain) => domain.replace(/\.$/, '')).filter(Boolean);
    if (keyword === 'options') dns.options = dns.options.concat(values);
  }
  return dns;
}

export async function readResolvConf(path: string): Promise<Dns> {
  try {
    return parseResolvConf(await readFile(path, 'utf8'));
  } catch (cause) {
    const message = `Cannot read the node's resolvers (${messageOf(cause)}). Set resolvConf to another file`;
    throw new PodwrightError('invalid-config', message, { cause });
  }
}

/** The machine's resolvers that a pod can reach, or nothing if only the runtime can know them. */
export async function machineResolvers(hostNetwork: boolean): Promise<Dns | undefined> {
  // Elsewhere containers run in a virtual machine, with resolvers of its own.
  if (process.platform !== 'linux') return undefined;
  // systemd-resolved puts a stub on loopback in the first file, and the servers behind it in the second.
  for (const path of ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf']) {
    const dns = await readResolvConf(path).catch(() => undefined);
    const servers = dns?.servers.filter((server) => hostNetwork || !/^127\.|^::1$/.test(server));
    if (dns && servers?.length) return { ...dns, servers };
  }
  return undefined;
}
