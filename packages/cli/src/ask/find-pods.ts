import { hasCode, messageOf, PodwrightError, type Pod } from '@podwright/contracts';
import { ask, findPeers, socketFolder, type Peer } from '@podwright/control/client';
import type { Context } from '../context';
import { labelOf } from '../output/pod-summary';

export interface ScopeFlags {
  namespace?: string;
  from?: string;
}

export interface AskFlags extends ScopeFlags {
  output: 'text' | 'json';
}

export interface Found {
  pod: Pod;
  peer: Peer;
}

/** The pods of every run and agent that answers. One that does not is named, and hides no other. */
export async function findPods({ namespace, from }: ScopeFlags, { env, err }: Context): Promise<Found[]> {
  const folder = socketFolder(env);
  const peers = (await findPeers(folder)).filter(({ name }) => !from || [name, ...name.split('-')].includes(from));
  const answers = await Promise.all(
    peers.map(async (peer) => {
      const found: Found[] = [];
      try {
        for await (const pod of ask<Pod>(peer, { ask: 'pods' })) found.push({ pod, peer });
        return found;
      } catch (error) {
        if (!hasCode(error, 'ECONNREFUSED', 'ENOENT')) err.print([`warning: ${messageOf(error)}`]);
        return undefined;
      }
    }),
  );
  if (answers.every((answer) => answer === undefined)) {
    const who = from ? `No run or agent called ${from}` : 'No podwright run or agent of yours';
    const hint = process.getuid?.() === 0 ? '' : ' To ask one that runs as root, use sudo.';
    throw new PodwrightError('unavailable', `${who} answers in ${folder}.${hint}`);
  }
  const keyOf = ({ pod: { metadata } }: Found): string => `${metadata.namespace} ${metadata.name}`;
  return answers
    .flatMap((answer) => answer ?? [])
    .filter(({ pod }) => !namespace || pod.metadata.namespace === namespace)
    .sort((a, b) => keyOf(a).localeCompare(keyOf(b)));
}

/** Takes a name as `get` or `run` prints it, or as kubectl does: `web`, `shop/web`, `pod/web`. */
export function named(all: Found[], name: string): Found[] {
  const matches = all.filter(({ pod: { metadata } }) =>
    ['', `${metadata.namespace}/`, 'pod/', 'pods/'].some((prefix) => name === prefix + metadata.name),
  );
  if (matches.length > 0) return matches;
  const names = [...new Set(all.map(({ pod }) => labelOf(pod.metadata)))];
  const known = names.length > 10 ? 'See podwright get.' : `Pods here: ${names.join(', ') || 'none'}.`;
  throw new PodwrightError('not-found', `No pod is called ${name}. ${known}`);
}

/** Looks in every namespace unless told which. Where several have the name, `default` wins, as it does for kubectl. */
export async function findPod(name: string, flags: ScopeFlags, context: Context): Promise<Found> {
  const matches = named(await findPods(flags, context), name);
  const inDefault = matches.filter(({ pod }) => pod.metadata.namespace === 'default');
  const best = inDefault.length > 0 ? inDefault : matches;
  // A pod that is being replaced shares its name with its successor for a while.
  const staying = best.filter(({ pod }) => !pod.metadata.deletionTimestamp);
  const [only, ...others] = staying.length > 0 && best.every(({ peer }) => peer === best[0]!.peer) ? staying : best;
  if (others.length === 0) return only!;
  const choices = best.map(({ pod, peer }) => `-n ${pod.metadata.namespace} --from ${peer.name}`);
  throw new PodwrightError('invalid-argument', `Several pods are called ${name}. Add one of: ${choices.join(', ')}`);
}
