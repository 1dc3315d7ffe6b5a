import { PodwrightError, type Pod } from '@podwright/contracts';
import { ask } from '@podwright/control/client';
import { hasEnded, isConditionTrue } from '@podwright/pod-model';
import { selects, type Service } from '@podwright/stack';
import type { Context } from '../context';
import { findPod, findPods, type Found, type ScopeFlags } from './find-pods';

export interface Target extends Found {
  /** Where the pod was asked for by its Service. */
  service?: Service;
}

const KINDS: [RegExp, string][] = [
  [/^(svc|services?)$/, 'Service'],
  [/^deploy(ments?)?(\.apps)?$/, 'Deployment'],
  [/^(sts|statefulsets?)(\.apps)?$/, 'StatefulSet'],
  [/^(ds|daemonsets?)(\.apps)?$/, 'DaemonSet'],
  [/^(rs|replicasets?)(\.apps)?$/, 'ReplicaSet'],
  [/^jobs?(\.batch)?$/, 'Job'],
];

/** Takes a pod's name, or `TYPE/NAME` as kubectl does, for the best pod of a workload or a Service. */
export async function findTarget(target: string, flags: ScopeFlags, context: Context): Promise<Target> {
  const [type = '', name] = target.split('/');
  const kind = name && KINDS.find(([pattern]) => pattern.test(type))?.[1];
  if (!kind) return findPod(target, flags, context);

  const all = await findPods(flags, context);
  let matches: Target[] = all.filter(({ pod }) =>
    pod.metadata.ownerReferences?.some((owner) => owner.kind === kind && owner.name === name),
  );
  for (const peer of kind === 'Service' ? new Set(all.map((found) => found.peer)) : []) {
    for await (const service of ask<Service>(peer, { ask: 'services' })) {
      if (service.name !== name) continue;
      const selected = all.filter((found) => found.peer === peer && selects(service, found.pod));
      matches.push(...selected.map((found) => ({ ...found, service })));
    }
  }
  if (matches.length === 0)
    throw new PodwrightError('not-found', `No pod belongs to a ${kind} ${name}. See podwright get.`);
  const inDefault = matches.filter(({ pod }) => pod.metadata.namespace === 'default');
  if (inDefault.length > 0) matches = inDefault;
  const choices = [...new Set(matches.map(({ pod, peer }) => `-n ${pod.metadata.namespace} --from ${peer.name}`))];
  if (choices.length > 1) {
    throw new PodwrightError('invalid-argument', `Several are called ${target}. Add one of: ${choices.join(', ')}`);
  }
  return matches.sort((a, b) => rankOf(b.pod) - rankOf(a.pod))[0]!;
}

const rankOf = ({ metadata, status }: Pod): number =>
  Number(!hasEnded(status)) + Number(!metadata.deletionTimestamp) + Number(isConditionTrue(status, 'Ready'));
