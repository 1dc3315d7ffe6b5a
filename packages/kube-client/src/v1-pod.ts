// Only types come from client-node, so these cost nothing to load.
import type { V1Pod } from '@kubernetes/client-node';
import type { PodManifest } from '@podwright/contracts';

/** Matches a field's dotted path. In a pattern, `#` is an index and `*` is any one name. */
const paths = (...patterns: string[]): RegExp =>
  new RegExp(`^(${patterns.join('|').replaceAll('.', '\\.').replaceAll('#', '\\d+').replaceAll('*', '\\w+')})$`);

const TIMES = paths(
  '(|spec.volumes.#.ephemeral.volumeClaimTemplate.)metadata.(creationTimestamp|deletionTimestamp|managedFields.#.time)',
  'status.(startTime|conditions.#.(lastProbeTime|lastTransitionTime))',
  'status.*Statuses.#.(state|lastState).*.(startedAt|finishedAt)',
);
const QUANTITY = /\.((limits|requests|overhead|allocatedResources)\..+|sizeLimit|divisor)$/;

/** A copy without nulls, in which `convert` has had each value that is neither a list nor a map. */
function mapLeaves(value: unknown, convert: (leaf: unknown, path: string) => unknown, path: string = ''): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Date) return convert(value, path);
  const child = (key: string | number, inner: unknown): unknown =>
    mapLeaves(inner, convert, path ? `${path}.${key}` : `${key}`);
  if (Array.isArray(value)) return value.map((item, index) => child(index, item));
  const entries = Object.entries(value).filter(([, inner]) => inner !== undefined && inner !== null);
  return Object.fromEntries(entries.map(([key, inner]) => [key, child(key, inner)]));
}

/**
 * The pod in wire form, for a source or the validator. Nothing is checked: a missing name or list of containers
 * becomes an empty one, which the validator reports.
 */
export function fromV1Pod(pod: V1Pod): PodManifest {
  const toText = (leaf: unknown): unknown => (leaf instanceof Date ? leaf.toISOString().replace('.000Z', 'Z') : leaf);
  const wire = mapLeaves(pod, toText) as Partial<PodManifest>;
  return { ...wire, metadata: { name: '', ...wire.metadata }, spec: { containers: [], ...wire.spec } };
}

/** The pod as client-node types it: times are `Date`s and quantities are text. Fields that it does not know are kept. */
export function toV1Pod(pod: PodManifest): V1Pod {
  return mapLeaves(pod, (leaf, path) => {
    if (typeof leaf === 'string' && TIMES.test(path)) return new Date(leaf);
    return typeof leaf === 'number' && QUANTITY.test(path) ? String(leaf) : leaf;
  }) as V1Pod;
}
