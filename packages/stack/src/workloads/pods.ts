import type { Container, Pod } from '@podwright/contracts';
import { stableUid } from '@podwright/pod-model';
import type { Named } from '../resource';
import type { Workload } from './workload';

export interface PodIdentity {
  /** Which replica it is, or which index of a Job, from 0. */
  slot: number;
  /** How many pods of a Job came before it. For other kinds it is the slot. */
  sequence: number;
  uid: string;
}

const COMPLETION_INDEX = 'batch.kubernetes.io/job-completion-index';
/** With its suffix, a name must fit a host name. */
const LONGEST_PREFIX = 57;

/** One of a workload's pods, as its controller would make it. */
export function podOf(workload: Workload, identity: PodIdentity): Pod {
  const { kind, name, template, statefulSet, job, podNetwork } = workload;
  const pod = { ...template, metadata: { ...template.metadata, uid: identity.uid } };
  if (kind === 'Pod') return pod;

  const apiVersion = job ? 'batch/v1' : 'apps/v1';
  const uid = stableUid(`${kind} ${workload.namespace}/${name}`);
  pod.metadata.ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  pod.metadata.name = nameOf(workload, identity);
  if (job) return jobPod(workload, pod, identity.slot);
  if (!statefulSet) return pod;

  const ordinal = statefulSet.firstOrdinal + identity.slot;
  const hostname = `${name}-${ordinal}`;
  const labels = {
    ...pod.metadata.labels,
    'statefulset.kubernetes.io/pod-name': pod.metadata.name,
    'apps.kubernetes.io/pod-index': String(ordinal),
  };
  const volumes = pod.spec.volumes?.map((volume) =>
    statefulSet.claimTemplates.includes(volume.name)
      ? { name: volume.name, persistentVolumeClaim: { claimName: `${volume.name}-${hostname}` } }
      : volume,
  );
  const hostNames = podNetwork ? { hostname } : { hostname: undefined, subdomain: undefined };
  return { ...pod, metadata: { ...pod.metadata, labels }, spec: { ...pod.spec, ...hostNames, volumes } };
}

/** The first pod has the workload's own name, so that it is easy to ask for. */
function nameOf({ kind, name, template, statefulSet, job }: Workload, { slot, sequence }: PodIdentity): string {
  if (sequence === 0) return template.metadata.name;
  if (statefulSet) return `${name}-${statefulSet.firstOrdinal + slot}`;
  const index = job?.completionMode === 'Indexed' ? `-${slot}` : '';
  const prefix = name.slice(0, LONGEST_PREFIX - index.length).replace(/[-.]+$/, '');
  return `${prefix}${index}-${stableUid(`${kind} ${name} ${sequence}`).slice(0, 5)}`;
}

function jobPod({ name, job, podNetwork }: Workload, pod: Pod, slot: number): Pod {
  const labels = { ...pod.metadata.labels, 'job-name': name, 'batch.kubernetes.io/job-name': name };
  if (job?.completionMode !== 'Indexed') return { ...pod, metadata: { ...pod.metadata, labels } };

  const index = { [COMPLETION_INDEX]: String(slot) };
  const variable = { name: 'JOB_COMPLETION_INDEX', value: String(slot) };
  const withIndex = ({ env = [], ...container }: Container): Container => ({
    ...container,
    env: env.some((each) => each.name === variable.name) ? env : [...env, variable],
  });
  const { metadata, spec } = pod;
  return {
    ...pod,
    metadata: { ...metadata, labels: { ...labels, ...index }, annotations: { ...metadata.annotations, ...index } },
    spec: {
      ...spec,
      ...(podNetwork && { hostname: `${name}-${slot}` }),
      containers: spec.containers.map(withIndex),
      ...(spec.initContainers && { initContainers: spec.initContainers.map(withIndex) }),
    },
  };
}

/** The pod that stands for all of a workload's when it is checked. */
export const firstPodOf = (workload: Workload): Pod =>
  podOf(workload, { slot: 0, sequence: 0, uid: workload.template.metadata.uid });

/** The claims that a StatefulSet's templates give. */
export function claimNamesOf({ namespace, name, replicas, statefulSet }: Workload): Named[] {
  return (statefulSet?.claimTemplates ?? []).flatMap((template) =>
    Array.from({ length: replicas }, (_, slot) => ({
      namespace,
      name: `${template}-${name}-${statefulSet!.firstOrdinal + slot}`,
    })),
  );
}
