const isIPv6 = (ip: string): boolean => ip.includes(':');

/** A pod's first address of each family, with the family of the node's primary address first, as the kubelet has it. */
export function sortPodIps(podIps: string[], nodeIps: string[]): string[] {
  const isPrimaryIPv6 = isIPv6(nodeIps[0] ?? '');
  return [isPrimaryIPv6, !isPrimaryIPv6].flatMap((family) => podIps.find((ip) => isIPv6(ip) === family) ?? []);
}
