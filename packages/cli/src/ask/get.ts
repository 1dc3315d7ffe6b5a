import { ask, type PodUsage } from '@podwright/control/client';
import { EXIT, type Context } from '../context';
import { drawTable, formatAge, type Column } from '../output/layout';
import { labelOf, podState, readyCount, restartCount } from '../output/pod-summary';
import { toned } from '../output/screen';
import { findPods, named, type AskFlags, type Found } from './find-pods';

export interface GetFlags extends AskFlags {
  names?: boolean;
}

type Row = Found & Omit<PodUsage, 'uid'>;

const KUBECTL_KINDS = ['pods', 'pod', 'po'];

export async function get(words: string[], flags: GetFlags, context: Context): Promise<number> {
  const { out, err, clock } = context;
  const names = KUBECTL_KINDS.includes(words[0] ?? '') ? words.slice(1) : words;
  const all = await findPods(flags, context);
  const found = names.length > 0 ? names.flatMap((name) => named(all, name)) : all;

  if (flags.names) {
    out.print(...found.map(({ pod }) => [labelOf(pod.metadata)]));
  } else if (flags.output === 'json') {
    const items = found.map(({ pod }) => pod);
    out.printJson(names.length === 1 && items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items }, 2);
  } else if (found.length === 0) {
    err.print([flags.namespace ? `No pods in namespace ${flags.namespace}.` : 'No pods.']);
  } else {
    const rows = await withUsage(found);
    out.print(...drawTable(columnsFor(rows, clock.now()), rows, out.columns));
  }
  return EXIT.ok;
}

async function withUsage(found: Found[]): Promise<Row[]> {
  const usage = new Map<string, PodUsage>();
  const asked = [...new Set(found.map(({ peer }) => peer))].map(async (peer) => {
    for await (const each of ask<PodUsage>(peer, { ask: 'usage' })) usage.set(`${peer.path} ${each.uid}`, each);
  });
  // One that has just ended, or is of an earlier release, gives none.
  await Promise.allSettled(asked);
  return found.map((row) => ({ ...row, ...usage.get(`${row.peer.path} ${row.pod.metadata.uid}`) }));
}

function columnsFor(found: Row[], now: number): Column<Row>[] {
  const isMeasured = found.some(({ memoryBytes }) => memoryBytes !== undefined);
  const amount = (value: number | undefined, per: number, unit: string): string[] =>
    isMeasured ? [value === undefined ? '-' : `${Math.round(value / per)}${unit}`] : [];
  const namespaces = found.some(({ pod }) => pod.metadata.namespace !== 'default');
  const peers = found.some(({ peer }) => peer !== found[0]!.peer);
  const age = (since: string | undefined): string => (since ? formatAge(now - Date.parse(since)) : '-');
  return [
    { title: 'NAMESPACE', cell: ({ pod }) => (namespaces ? [pod.metadata.namespace] : []), shrinksTo: 0 },
    { title: 'NAME', cell: ({ pod }) => [pod.metadata.name], shrinksTo: 12 },
    { title: 'READY', cell: ({ pod }) => [readyCount(pod)] },
    { title: 'STATUS', cell: ({ pod }) => [podState(pod)].map(({ tone, text }) => toned(tone, text)) },
    { title: 'RESTARTS', cell: ({ pod }) => [String(restartCount(pod))] },
    { title: 'AGE', cell: ({ pod }) => [age(pod.metadata.creationTimestamp ?? pod.status?.startTime)], shrinksTo: 0 },
    { title: 'IP', cell: ({ pod }) => [pod.status?.podIP ?? '-'], shrinksTo: 0 },
    { title: 'FROM', cell: ({ peer }) => (peers ? [peer.name] : []), shrinksTo: 0 },
    { title: 'CPU', cell: ({ cores }) => amount(cores, 0.001, 'm'), shrinksTo: 0 },
    { title: 'MEMORY', cell: ({ memoryBytes }) => amount(memoryBytes, 2 ** 20, 'Mi'), shrinksTo: 0 },
  ];
}
