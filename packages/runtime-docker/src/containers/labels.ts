import { createHash, randomUUID } from 'node:crypto';
import type { PodRef, RunScope } from '@podwright/contracts';

// cri-dockerd's `io.kubernetes.docker.type` is left out on purpose: a kubelet would take these for its orphans.
export const OWNER = 'podwright.owner';
export const SANDBOX = 'podwright.sandbox';
export const POD_UID = 'io.kubernetes.pod.uid';
const RECORD = 'podwright.record';
const NAME_PREFIX = 'podwright_';
const RUN_PREFIX = 'run:';

/** What Docker has no field for. It travels in a label, so that any later agent can read it. */
export type PodRecord = { pod: PodRef; attempt: number } & (
  | { kind: 'sandbox'; annotations: Record<string, string>; relayedPorts: number[] }
  | {
      kind: 'instance';
      sandboxId: string;
      name: string;
      hash: string;
      image: string;
      terminationMessageFile?: string;
      gracePeriodSeconds: number;
    }
);

export const ownerOf = (scope: RunScope | undefined): string => (scope ? RUN_PREFIX + scope.id : 'node');

export const runIdOf = (owner: string): string | undefined =>
  owner.startsWith(RUN_PREFIX) ? owner.slice(RUN_PREFIX.length) : undefined;

/** Labels alone prove nothing: an image committed from a container passes them on to someone else's. */
export function ownerOfContainer(name: string | undefined, labels: Record<string, string> | null): string | undefined {
  return name?.startsWith(`/${NAME_PREFIX}`) ? labels?.[OWNER] : undefined;
}

/** Docker keeps names unique, which is what keeps an instance from being made twice. */
export function identify(owner: string, record: PodRecord): Identity {
  const { pod, attempt } = record;
  const container = record.kind === 'instance' ? record.name : 'POD';
  const unique = createHash('sha256')
    .update(JSON.stringify([owner, pod.uid, container]))
    .digest('hex');
  const parts = [container, pod.name, pod.namespace, unique.slice(0, 12), attempt];
  return {
    name: NAME_PREFIX + parts.join('_').replace(/[^\w.-]/g, '-'),
    labels: {
      [OWNER]: owner,
      ...(record.kind === 'instance' && { [SANDBOX]: record.sandboxId }),
      [RECORD]: JSON.stringify({ ...record, pod: { name: pod.name, namespace: pod.namespace, uid: pod.uid } }),
      [POD_UID]: pod.uid,
      'io.kubernetes.pod.name': pod.name,
      'io.kubernetes.pod.namespace': pod.namespace,
      'io.kubernetes.container.name': container,
    },
  };
}

export interface Identity {
  name: string;
  labels: Record<string, string>;
}

/** For a container that is part of no pod. */
export function identifyTool(owner: string, purpose: string): Identity {
  return { name: `${NAME_PREFIX}${purpose}_${randomUUID()}`, labels: { [OWNER]: owner, [RECORD]: '' } };
}

export function recordOf(labels: Record<string, string>): PodRecord | undefined {
  try {
    const record = JSON.parse(labels[RECORD] ?? '') as PodRecord;
    return typeof record.pod.uid === 'string' && ['sandbox', 'instance'].includes(record.kind) ? record : undefined;
  } catch {
    return undefined;
  }
}
