import type { ObjectMeta, Pod, PodManifest, PodView } from '@podwright/contracts';
import { hasEnded, SOURCE_ANNOTATION, stableUid } from '@podwright/pod-model';

const HASH = 'kubernetes.io/config.hash';
const MIRROR = 'kubernetes.io/config.mirror';

export function isMirror({ metadata }: Pod): boolean {
  return metadata.annotations?.[MIRROR] !== undefined;
}

/** The UID of the pod that a mirror stands for. */
export function mirroredUid({ metadata }: Pod): string {
  return metadata.annotations?.[HASH] ?? metadata.annotations?.[MIRROR] ?? '';
}

/** A static pod's hash follows its file. A pod of another source may change under one UID, so it gets a hash here. */
function contentHash({ metadata: { uid, labels, annotations }, spec }: Pod): string {
  return annotations?.[HASH] ?? stableUid(JSON.stringify([uid, labels, annotations, spec]));
}

export function isCurrentMirror(mirror: Pod, { pod }: PodView): boolean {
  // No status takes a pod out of a final phase.
  if (hasEnded(mirror.status) && !hasEnded(pod.status)) return false;
  return !mirror.metadata.deletionTimestamp && mirror.metadata.annotations?.[MIRROR] === contentHash(pod);
}

/**
 * Which of the local pods of one name its mirror should stand for. A replaced pod keeps the mirror while it stops,
 * and none is made for a pod that is on its way out.
 */
export function chooseMirrored<T extends { view: PodView }>(locals: T[], mirror: Pod | undefined): T | undefined {
  const shown = mirror && locals.find(({ view }) => view.pod.metadata.uid === mirroredUid(mirror));
  if (shown && shown.view.stage !== 'finished') return shown;
  const staying = locals.filter(({ view }) => view.stage !== 'terminating' && !view.pod.metadata.deletionTimestamp);
  return staying.findLast(({ view }) => view.stage === 'active') ?? shown ?? staying.at(-1);
}

/** NodeRestriction takes a mirror pod only if it is bound to its node, and owned by it. */
export function mirrorOf({ pod, source }: PodView, node: ObjectMeta): PodManifest {
  const { name, namespace, uid, labels, annotations } = pod.metadata;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace,
      labels,
      annotations: { [SOURCE_ANNOTATION]: source, ...annotations, [HASH]: uid, [MIRROR]: contentHash(pod) },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: node.name, uid: node.uid ?? '', controller: true }],
    },
    spec: { ...pod.spec, nodeName: node.name },
  };
}
