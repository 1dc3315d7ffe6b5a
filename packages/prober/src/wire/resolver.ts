import type { LookupAddress } from 'node:dns';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { hasCode, type Cancel } from '@podwright/contracts';
import { shortageOf } from './probe-error';

/** A lookup that several attempts may be waiting for. The last of them to release it cancels it. */
export type Resolver = (name: string) => { addresses: Promise<LookupAddress[]>; release: Cancel };

export interface ResolverOptions {
  /** Use `getaddrinfo` where the system has sources of names other than files and DNS. */
  honourNsswitch?: boolean;
  /** The folder of `hosts`, `resolv.conf` and `nsswitch.conf`. */
  etc?: string;
  /** In place of the system's name servers. */
  servers?: string[];
}

interface Config {
  readAt: number;
  useSystem: boolean;
  hosts: Map<string, LookupAddress[]>;
  search: string[];
  ndots: number;
}

const CONFIG_TTL_MS = 5000;
const MAX_ADDRESSES_PER_FAMILY = 16;
/** How long IPv6 addresses are awaited once there are IPv4 ones. Some name servers drop the question. */
const IPV6_WAIT_MS = 250;

// Many a hosts file gives `localhost` one family only, while the server listens on the other.
const LOOPBACKS = [
  { address: '127.0.0.1', family: 4 },
  { address: '::1', family: 6 },
];

/**
 * Looks in the hosts file and then asks DNS, as the kubelet does. `getaddrinfo` cannot be cancelled, and libuv runs
 * two calls of it at a time, so two names that DNS is silent about would hold up every other lookup of the process.
 */
export function createResolver({ honourNsswitch = false, etc = '/etc', servers }: ResolverOptions = {}): Resolver {
  const pending = new Map<string, { addresses: Promise<LookupAddress[]>; waiters: number; cancel?: Cancel }>();
  let config: Config | undefined;

  async function lookUp(name: string, onCancel: (cancel: Cancel) => void): Promise<LookupAddress[]> {
    if (name === 'localhost') return LOOPBACKS;
    if (!config || performance.now() - config.readAt > CONFIG_TTL_MS) config = readConfig(etc, honourNsswitch);
    const dns = process.getBuiltinModule('node:dns').promises;
    if (config.useSystem) return orShortage(() => dns.lookup(name, { all: true }));
    const known = config.hosts.get(name.replace(/\.$/, '')) ?? (/(^|\.)localhost\.?$/.test(name) && LOOPBACKS);
    if (known) return known;

    const candidates = candidatesFor(name, config);
    return orShortage(async () => {
      const channel = new dns.Resolver({ tries: 2 });
      if (servers) channel.setServers(servers);
      let cancelled = false;
      onCancel(() => {
        cancelled = true;
        channel.cancel();
      });
      for (;;) {
        try {
          return await query(channel, candidates.shift()!);
        } catch (error) {
          if (cancelled || candidates.length === 0 || hasCode(error, 'ETIMEOUT')) throw error;
        }
      }
    });
  }

  return (given) => {
    const name = given.toLowerCase();
    let lookup = pending.get(name);
    const forget = (): boolean => pending.get(name) === lookup && pending.delete(name);
    if (!lookup) {
      let cancel: Cancel | undefined;
      const addresses = lookUp(name, (canceller) => (cancel = canceller));
      pending.set(name, (lookup = { addresses, waiters: 0, cancel }));
      addresses.then(forget, forget);
    }
    lookup.waiters += 1;
    return {
      addresses: lookup.addresses,
      // One that cannot be cancelled stays, so that later attempts join it and no backlog forms.
      release() {
        if (--lookup.waiters === 0 && lookup.cancel && forget()) lookup.cancel();
      },
    };
  };
}

async function query(channel: import('node:dns/promises').Resolver, name: string): Promise<LookupAddress[]> {
  const ofFamily = (family: number) => (found: string[]) =>
    found.slice(0, MAX_ADDRESSES_PER_FAMILY).map((address) => ({ address, family }));
  const ipv6 = channel.resolve6(name).then(ofFamily(6), () => []);
  let timer: NodeJS.Timeout | undefined;
  try {
    const ipv4 = ofFamily(4)(await channel.resolve4(name));
    timer = setTimeout(() => channel.cancel(), IPV6_WAIT_MS);
    return [...ipv4, ...(await ipv6)];
  } catch (error) {
    if ((await ipv6).length === 0) throw error;
    return ipv6;
  } finally {
    clearTimeout(timer);
  }
}

/** A resolver that cannot open a socket blames the name server. Opening a file tells the two apart. */
async function orShortage<T>(lookUp: () => Promise<T>): Promise<T> {
  const throwIfNoDescriptor = (): void => void unlessMissing(() => closeSync(openSync('/dev/null', 'r')));
  throwIfNoDescriptor();
  try {
    return await lookUp();
  } catch (error) {
    throwIfNoDescriptor();
    throw error;
  }
}

/** The names to ask for, in the order of resolv.conf(5). */
function candidatesFor(name: string, { search, ndots }: Config): string[] {
  if (name.endsWith('.')) return [name];
  const searched = search.map((domain) => `${name}.${domain}`);
  return name.split('.').length > ndots ? [name, ...searched] : [...searched, name];
}

// Synchronous, since these are small local files and libuv's threads may all be taken.
function readConfig(etc: string, honourNsswitch: boolean): Config {
  const linesOf = (file: string): string[][] =>
    (unlessMissing(() => readFileSync(`${etc}/${file}`, 'utf8')) ?? '')
      .split('\n')
      .map((line) => line.toLowerCase().split(/[#;]/, 1)[0]!.trim().split(/\s+/));

  const sources = linesOf('nsswitch.conf').find(([key]) => key === 'hosts:') ?? [];
  const hasOtherSources = sources.slice(1).some((source) => source !== 'files' && source !== 'dns');
  const useSystem = process.platform !== 'linux' || (honourNsswitch && hasOtherSources);

  const hosts = new Map<string, LookupAddress[]>();
  for (const [address = '', ...names] of useSystem ? [] : linesOf('hosts')) {
    const family = isIP(address);
    for (const name of family ? names : []) hosts.set(name, [...(hosts.get(name) ?? []), { address, family }]);
  }

  const settings = linesOf('resolv.conf');
  const ownDomain = /\.(.+)/.exec(process.getBuiltinModule('node:os').hostname())?.slice(1) ?? [];
  const search = settings.findLast(([key]) => key === 'search' || key === 'domain')?.slice(1) ?? ownDomain;
  const ndots =
    settings
      .flat()
      .findLast((word) => /^ndots:\d+$/.test(word))
      ?.slice('ndots:'.length) ?? 1;
  return { readAt: performance.now(), useSystem, hosts, search: search.filter((it) => it !== '.'), ndots: +ndots };
}

function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (shortageOf(error)) throw error;
    return undefined;
  }
}
