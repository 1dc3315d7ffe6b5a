import { isDeepStrictEqual } from 'node:util';
import { PodwrightError, type NodeReport, type NodeReporter } from '@podwright/contracts';

/** What one plugin alone may report. */
function claimsOf({ capacity, allocatable, conditions = [], labels = {}, annotations = {} }: NodeReport): string[] {
  return [
    ...Object.keys({ ...capacity, ...allocatable }).map((name) => `the resource ${name}`),
    ...conditions.map(({ type }) => `the condition ${type}`),
    ...Object.keys(labels).map((name) => `the label ${name}`),
    ...Object.keys(annotations).map((name) => `the annotation ${name}`),
  ];
}

function merge(shares: NodeReport[]): Required<NodeReport> {
  const entries = <T>(of: (share: NodeReport) => Record<string, T> | undefined): Record<string, T> =>
    Object.fromEntries(shares.flatMap((share) => Object.entries(of(share) ?? {})));
  return {
    capacity: entries((share) => share.capacity),
    allocatable: entries((share) => ({ ...share.capacity, ...share.allocatable })),
    labels: entries((share) => share.labels),
    annotations: entries((share) => share.annotations),
    conditions: shares.flatMap((share) => share.conditions ?? []),
    notReady: shares.flatMap((share) => share.notReady ?? []),
    addresses: shares.flatMap((share) => share.addresses ?? []),
    images: shares.flatMap((share) => share.images ?? []),
    volumesInUse: shares.flatMap((share) => share.volumesInUse ?? []),
  };
}

/** One node's report. It gives each plugin, by name, a reporter for its own share. */
export function memoryNodeReport(): (plugin: string) => NodeReporter {
  const shares = new Map<string, NodeReport>();
  const listeners = new Set<() => void>();
  let merged = merge([]);

  return (plugin) => ({
    set(share) {
      const claims = claimsOf(share);
      for (const [other, theirs] of shares) {
        const clash = other !== plugin && claimsOf(theirs).find((claim) => claims.includes(claim));
        if (clash) throw new PodwrightError('conflict', `Both ${other} and ${plugin} report ${clash}.`);
      }
      shares.set(plugin, structuredClone(share));
      const next = merge([...shares.values()]);
      if (isDeepStrictEqual(next, merged)) return;
      merged = next;
      for (const listener of [...listeners]) listener();
    },
    get: () => merged,
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  });
}
