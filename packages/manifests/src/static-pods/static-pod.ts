import type { Pod, PodRef } from '@podwright/contracts';
import { FILE_SOURCE, SOURCE_ANNOTATION, stableUid } from '@podwright/pod-model';

const SEEN_ANNOTATION = 'kubernetes.io/config.seen';
/** Tells a restarted agent which pod to keep for a file that is broken. */
const FILE_ANNOTATION = 'static-pod.podwright/file';

export const nameOf = ({ namespace, name }: PodRef): string => `${namespace}/${name}`;
export const fileOf = (pod?: Pod): string | undefined => pod?.metadata.annotations?.[FILE_ANNOTATION];
export const seenAtOf = (pod: Pod): number => Date.parse(pod.metadata.annotations?.[SEEN_ANNOTATION] ?? '');

interface StaticOrigin {
  nodeName: string;
  /** Within the folder. */
  file: string;
  seenAt: number;
}

/** Makes a pod the node's own, as the kubelet does. Its UID follows what it says, not its layout or its file's name. */
export function toStaticPod({ metadata, spec, ...rest }: Pod, { nodeName, file, seenAt }: StaticOrigin): Pod {
  const uid = stableUid(JSON.stringify([nodeName, metadata, spec], sortKeys));
  const tolerations = spec.tolerations ?? [];
  const toleratesAll = tolerations.some(
    ({ key, operator, effect, tolerationSeconds }) =>
      !key && operator === 'Exists' && effect === 'NoExecute' && tolerationSeconds === undefined,
  );
  return {
    ...rest,
    metadata: {
      ...metadata,
      name: `${metadata.name}-${nodeName.toLowerCase()}`,
      uid,
      annotations: {
        ...metadata.annotations,
        [SOURCE_ANNOTATION]: FILE_SOURCE,
        'kubernetes.io/config.hash': uid,
        [SEEN_ANNOTATION]: new Date(seenAt).toISOString(),
        [FILE_ANNOTATION]: file,
      },
    },
    spec: {
      ...spec,
      nodeName,
      tolerations: toleratesAll ? tolerations : [...tolerations, { operator: 'Exists', effect: 'NoExecute' }],
    },
  };
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
