import { lookup } from 'node:dns/promises';
import { writeFile } from 'node:fs/promises';
import { isIP, isIPv6 } from 'node:net';
import { networkInterfaces, type NetworkInterfaceInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { systemClock, withDeadline } from '@podwright/contracts';
import { exists, makePrivateFolder } from '@podwright/machine';
import { textOrEmpty } from './read-text';

export interface NodeIpOptions {
  /** Tried first: as an address, then in DNS. */
  nodeName?: string;
  /** As `--node-ip=::` asks. */
  preferIpv6?: boolean;
  /** The address that `machineReport` last noted here stays, for as long as the machine has it. */
  rootDir?: string;
}

interface Network {
  routes: { v4: string; v6: string };
  interfaces: NodeJS.Dict<NetworkInterfaceInfo[]>;
}

const LOOKUP_TIMEOUT_MS = 5000;
const LOOPBACK = '127.0.0.1';

const noteIn = (rootDir: string): string => join(rootDir, 'podwright', 'node-ip');

/** In the kubelet's order: the node's name, then the interface with the default route. With no network it is the loopback's. */
export async function defaultNodeIp({ nodeName, preferIpv6 = false, rootDir }: NodeIpOptions = {}): Promise<string> {
  const [v4, v6] = await Promise.all([textOrEmpty('/proc/net/route'), textOrEmpty('/proc/net/ipv6_route')]);
  const network = { routes: { v4, v6 }, interfaces: networkInterfaces() };
  return (
    (rootDir && (await registeredAddress(rootDir, network, preferIpv6))) ||
    (await addressOfName(nodeName, network, preferIpv6)) ||
    addressOfDefaultRoute(network, preferIpv6) ||
    preferred(usableAddresses(network), preferIpv6) ||
    LOOPBACK
  );
}

/** For the next `defaultNodeIp`. */
export async function noteNodeIp(rootDir: string, address: string): Promise<void> {
  if ((await textOrEmpty(noteIn(rootDir))) === address) return;
  await makePrivateFolder(dirname(noteIn(rootDir)));
  await writeFile(noteIn(rootDir), address);
}

async function registeredAddress(rootDir: string, network: Network, preferIpv6: boolean): Promise<string | undefined> {
  // Release 0.1 noted nothing, and registered the address of the default route.
  const hasRun = (): Promise<boolean> => exists(join(rootDir, 'podwright', 'checkpoints')).catch(() => false);
  const address = (await textOrEmpty(noteIn(rootDir))) || ((await hasRun()) && addressOfDefaultRoute(network, false));
  return usableAddresses(network).find((own) => own === address && (!preferIpv6 || isIPv6(own)));
}

async function addressOfName(
  name: string | undefined,
  network: Network,
  preferIpv6: boolean,
): Promise<string | undefined> {
  if (!name || isIP(name)) return name || undefined;
  const deadline = { clock: systemClock, ms: LOOKUP_TIMEOUT_MS, what: `Looking up ${name}` };
  const found = await withDeadline(deadline, () => lookup(name, { all: true })).catch(() => []);
  const own = usableAddresses(network);
  return preferred(
    found.map(({ address }) => address).filter((address) => own.includes(address)),
    preferIpv6,
  );
}

function addressOfDefaultRoute(network: Network, preferIpv6: boolean): string | undefined {
  const rows = (table: string): string[][] => table.split('\n').map((line) => line.trim().split(/\s+/));
  const defaultsV4 = rows(network.routes.v4)
    .filter((row) => row[1] === '00000000' && row[7] === '00000000')
    .sort((a, b) => Number(a[6]) - Number(b[6]))
    .map((row) => row[0]!);
  const defaultsV6 = rows(network.routes.v6)
    .filter((row) => /^0{32}$/.test(row[0]!) && row[1] === '00')
    .map((row) => row.at(-1)!);
  const v4 = usableAddresses(network, defaultsV4).filter((address) => !isIPv6(address));
  return preferred([...v4, ...usableAddresses(network, defaultsV6).filter(isIPv6)], preferIpv6);
}

function usableAddresses({ interfaces }: Network, names: string[] = Object.keys(interfaces)): string[] {
  return names
    .flatMap((name) => (Object.hasOwn(interfaces, name) && interfaces[name]) || [])
    .filter(({ internal, address }) => !internal && !/^(169\.254\.|fe80:)/.test(address))
    .map(({ address }) => address);
}

function preferred(addresses: string[], preferIpv6: boolean): string | undefined {
  return addresses.find((address) => isIPv6(address) === preferIpv6) ?? addresses[0];
}
