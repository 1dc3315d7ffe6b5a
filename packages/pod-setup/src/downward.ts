import { isIPv6 } from 'node:net';
import { PodwrightError, type Pod, type Quantity, type ResourceFieldRef } from '@podwright/contracts';
import { amountOf, containersOf, parseQuantity } from '@podwright/pod-model';

/** What is known only once the pod has a sandbox, and so is offered to variables but not to volumes. */
export interface Placement {
  nodeName: string;
  hostIps: string[];
  podIps: string[];
}

export function fieldValue({ metadata, spec }: Pod, fieldPath: string, placement?: Placement): string {
  const [, map, key] = /^metadata\.(labels|annotations)(?:\['(.+)'\])?$/.exec(fieldPath) ?? [];
  if (map) {
    const all = metadata[map as 'labels' | 'annotations'] ?? {};
    if (key) return (Object.hasOwn(all, key) && all[key]) || '';
    const lines = Object.entries(all)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, value]) => `${name}=${quote(value)}`);
    return lines.join('\n');
  }
  const podIps = placement ? inFamilyOrder(placement) : [];
  const values: Record<string, string> = {
    'metadata.name': metadata.name,
    'metadata.namespace': metadata.namespace,
    'metadata.uid': metadata.uid,
    ...(placement && {
      'spec.nodeName': spec.nodeName || placement.nodeName,
      'spec.serviceAccountName': spec.serviceAccountName ?? '',
      'status.hostIP': placement.hostIps[0] ?? '',
      'status.hostIPs': placement.hostIps.join(','),
      'status.podIP': podIps[0] ?? '',
      'status.podIPs': podIps.join(','),
    }),
  };
  if (Object.hasOwn(values, fieldPath)) return values[fieldPath]!;
  const known = [...Object.keys(values), "metadata.labels['KEY']", "metadata.annotations['KEY']"].join(', ');
  throw new PodwrightError('invalid-manifest', `Unknown fieldPath ${JSON.stringify(fieldPath)}. Use one of ${known}`);
}

/** A pod's primary address is of the same family as its node's. */
function inFamilyOrder({ hostIps: [hostIp = ''], podIps }: Placement): string[] {
  const rank = (ip: string): number => Number(isIPv6(ip) !== isIPv6(hostIp));
  return podIps.toSorted((a, b) => rank(a) - rank(b));
}

const ESCAPES = new Map([...'\x07\b\f\n\r\t\v"\\'].map((character, index) => [character, 'abfnrtv"\\'[index]]));

/** As Go's `%q`, which is what readers of these files parse. */
function quote(text: string): string {
  const escaped = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = character.codePointAt(0)!;
    const [letter, width] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return `\\${ESCAPES.get(character) ?? letter + code.toString(16).padStart(width, '0')}`;
  });
  return `"${escaped}"`;
}

/** A limit that the container does not set is the pod's, or else the node's. */
export function resourceValue(
  pod: Pod,
  { resource, containerName, divisor }: ResourceFieldRef,
  allocatable: Record<string, Quantity>,
): string {
  const found = containersOf(pod).find(({ container }) => container.name === containerName);
  const [, side, name] = /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/.exec(resource) ?? [];
  if (!found || !name) {
    const fault = found ? `resource ${JSON.stringify(resource)}` : `container ${JSON.stringify(containerName)}`;
    throw new PodwrightError('invalid-manifest', `A resourceFieldRef names the unknown ${fault}`);
  }
  const amount =
    side === 'requests'
      ? amountOf(found.container.resources, side, name)
      : amountOf(found.container.resources, 'limits', name) ||
        amountOf(pod.spec.resources, 'limits', name) ||
        amountOf({ limits: allocatable }, 'limits', name);
  const scale = name === 'cpu' ? -3 : 0;
  return String(Math.ceil(amount / (parseQuantity(divisor ?? 0, scale) || parseQuantity(1, scale))));
}
