import type { PodRef, RunScope } from '@podwright/contracts';

// The kubelet's names, so that each of the two can take over what the other made.
export const LABEL = {
  podName: 'io.kubernetes.pod.name',
  podNamespace: 'io.kubernetes.pod.namespace',
  podUid: 'io.kubernetes.pod.uid',
  containerName: 'io.kubernetes.container.name',
  /** Podwright's own: the ID of the `podwright run` that made it. */
  run: 'io.podwright.run',
} as const;

export const ANNOTATION = {
  hash: 'io.kubernetes.container.hash',
  restartCount: 'io.kubernetes.container.restartCount',
  messagePath: 'io.kubernetes.container.terminationMessagePath',
  messagePolicy: 'io.kubernetes.container.terminationMessagePolicy',
  preStop: 'io.kubernetes.container.preStopHandler',
  ports: 'io.kubernetes.container.ports',
  grace: 'io.kubernetes.pod.terminationGracePeriod',
  deletionGrace: 'io.kubernetes.pod.deletionGracePeriod',
} as const;

export type Labels = Record<string, string>;

export function ownerLabels({ name, namespace, uid }: PodRef, scope?: RunScope): Labels {
  return {
    [LABEL.podName]: name,
    [LABEL.podNamespace]: namespace,
    [LABEL.podUid]: uid,
    ...(scope && { [LABEL.run]: scope.id }),
  };
}

/** The pod that these labels name, if it belongs to this run, or to the node when there is no run. */
export function ownerOf(labels: Labels, scope?: RunScope): PodRef | undefined {
  const uid = labels[LABEL.podUid];
  if (!uid || labels[LABEL.run] !== scope?.id) return undefined;
  return { name: labels[LABEL.podName] ?? '', namespace: labels[LABEL.podNamespace] ?? '', uid };
}
