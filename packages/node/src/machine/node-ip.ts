import { networkInterfaces, type NetworkInterfaceInfo } from 'node:os';
import { textOrEmpty } from '../optional-files';

/** The address of the interface that has the default route, IPv4 first. With no network it is the loopback's. */
export async function defaultNodeIp(): Promise<string> {
  const [v4, v6] = await Promise.all([textOrEmpty('/proc/net/route'), textOrEmpty('/proc/net/ipv6_route')]);
  return chooseNodeIp({ v4, v6 }, networkInterfaces());
}

export function chooseNodeIp(
  routes: { v4: string; v6: string },
  interfaces: NodeJS.Dict<NetworkInterfaceInfo[]>,
): string {
  const rows = (table: string): string[][] => table.split('\n').map((line) => line.trim().split(/\s+/));
  const defaultsV4 = rows(routes.v4)
    .filter((row) => row[1] === '00000000' && row[7] === '00000000')
    .sort((a, b) => Number(a[6]) - Number(b[6]))
    .map((row) => row[0]!);
  const defaultsV6 = rows(routes.v6)
    .filter((row) => /^0{32}$/.test(row[0]!) && row[1] === '00')
    .map((row) => row.at(-1)!);
  const firstOf = (names: string[], wanted: string): string | undefined =>
    names
      .flatMap((name) => (Object.hasOwn(interfaces, name) && interfaces[name]) || [])
      .find(({ family, internal, address }) => family === wanted && !internal && !/^(169\.254\.|fe80:)/.test(address))
      ?.address;
  const all = Object.keys(interfaces);
  return (
    firstOf(defaultsV4, 'IPv4') ??
    firstOf(defaultsV6, 'IPv6') ??
    firstOf(all, 'IPv4') ??
    firstOf(all, 'IPv6') ??
    '127.0.0.1'
  );
}
