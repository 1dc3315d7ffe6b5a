import { isDeepStrictEqual } from 'node:util';
import { contain, messageOf, PodwrightError, type Log, type NodeReport, type NodeReporter } from '@podwright/contracts';
import { parseQuantity } from '@podwright/pod-model';

/** Merges what several owners say of the node. What it returns gives each owner its reporter. */
export function createNodeReport(log: Log): (owner: string) => NodeReporter {
  const shares = new Map<string, NodeReport>();
  const listeners = new Set<() => void>();
  let merged = merge([]);

  function set(owner: string, share: NodeReport): void {
    if (isDeepStrictEqual(share, shares.get(owner))) return;
    const fault = faultIn(share);
    if (fault) throw new PodwrightError('invalid-argument', `The plugin ${owner} sets ${fault}`);
    const claims = new Set(claimsOf(share));
    for (const [other, theirs] of shares) {
      const clash = other !== owner && claimsOf(theirs).find((claim) => claims.has(claim));
      if (clash) throw new PodwrightError('conflict', `The plugins ${other} and ${owner} both report the ${clash}`);
    }
    // A copy, so that a share which is changed in place and set again is seen to differ.
    shares.set(owner, structuredClone(share));
    merged = merge([...shares.values()]);
    const onError = (error: unknown): void => log.error('a listener to the node failed', { error: messageOf(error) });
    for (const listener of [...listeners]) contain(listener, onError);
  }

  return (owner) => ({
    set: (share) => set(owner, share),
    get: () => merged,
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  });
}

/** Every plugin's share goes into one Node and one admission check, so a wrong value would fail them for all. */
function faultIn({ capacity, allocatable, conditions = [], labels, annotations }: NodeReport): string | undefined {
  for (const { type, status } of conditions) {
    if (type === 'Ready') return 'the condition Ready. Set notReady instead';
    if (!['True', 'False', 'Unknown'].includes(status))
      return `the condition ${type} to ${JSON.stringify(status)}. Its status must be "True", "False" or "Unknown"`;
  }
  for (const [name, amount] of [capacity, allocatable].flatMap((amounts) => Object.entries(amounts ?? {}))) {
    try {
      parseQuantity(amount);
    } catch (error) {
      return `the resource ${name}, and ${messageOf(error)}`;
    }
  }
  for (const [key, value] of [labels, annotations].flatMap((values) => Object.entries(values ?? {}))) {
    if (typeof value !== 'string') return `${key} to ${JSON.stringify(value)}. A label or annotation must be a string`;
  }
  return undefined;
}

/** What only one owner may report. */
function claimsOf({ capacity, allocatable, conditions = [], labels = {}, annotations = {} }: NodeReport): string[] {
  return [
    ...Object.keys({ ...capacity, ...allocatable }).map((name) => `resource ${name}`),
    ...conditions.map(({ type }) => `condition ${type}`),
    ...Object.keys(labels).map((key) => `label ${key}`),
    ...Object.keys(annotations).map((key) => `annotation ${key}`),
  ];
}

function merge(shares: NodeReport[]): Required<NodeReport> {
  const map = <T>(pick: (share: NodeReport) => Record<string, T> | undefined): Record<string, T> =>
    Object.fromEntries(shares.flatMap((share) => Object.entries(pick(share) ?? {})));
  const list = <T>(pick: (share: NodeReport) => T[] | undefined): T[] => shares.flatMap((share) => pick(share) ?? []);
  return {
    capacity: map(({ capacity, allocatable }) => ({ ...allocatable, ...capacity })),
    allocatable: map(({ capacity, allocatable }) => ({ ...capacity, ...allocatable })),
    labels: map(({ labels }) => labels),
    annotations: map(({ annotations }) => annotations),
    conditions: list(({ conditions }) => conditions),
    notReady: list(({ notReady }) => notReady),
    addresses: list(({ addresses }) => addresses),
    images: list(({ images }) => images),
    volumesInUse: [...new Set(list(({ volumesInUse }) => volumesInUse))].sort(),
  };
}
