import type { Container, ContainerStatus, PodManifest, PodRef, PodStatus } from '@podwright/contracts';

/** The part that a container plays in its pod. A sidecar is an init container with `restartPolicy: Always`. */
export type Role = 'init' | 'sidecar' | 'regular' | 'ephemeral';

export interface PodContainer {
  container: Container;
  role: Role;
  /** Where the pod declares it, such as `['spec', 'initContainers', 1]`. */
  path: ['spec', 'initContainers' | 'containers' | 'ephemeralContainers', number];
}

const FIELDS = ['initContainers', 'containers', 'ephemeralContainers'] as const;
const ROLES = { initContainers: 'init', containers: 'regular', ephemeralContainers: 'ephemeral' } as const;

/** Init containers and sidecars as declared, then regular containers, then ephemeral ones: the order they start in. */
export function containersOf({ spec }: PodManifest): PodContainer[] {
  const all: PodContainer[] = [];
  for (const field of FIELDS) {
    spec[field]?.forEach((container, index) => {
      const isSidecar = field === 'initContainers' && container.restartPolicy === 'Always';
      all.push({ container, role: isSidecar ? 'sidecar' : ROLES[field], path: ['spec', field, index] });
    });
  }
  return all;
}

export function containerStatusesOf(status: PodStatus = {}): ContainerStatus[] {
  return [
    ...(status.initContainerStatuses ?? []),
    ...(status.containerStatuses ?? []),
    ...(status.ephemeralContainerStatuses ?? []),
  ];
}

/** The runtime's ID within a status's `containerID`, which reads `<runtime>://<id>`. */
export function instanceIdOf(containerID: string): string {
  return containerID.replace(/^[^:]*:\/\//, '');
}

export function isConditionTrue(status: PodStatus | undefined, type: string): boolean {
  return status?.conditions?.some((condition) => condition.type === type && condition.status === 'True') ?? false;
}

export function hasEnded(status: PodStatus | undefined): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** As the kubelet's messages name a pod. */
export function describePod({ name, namespace, uid }: PodRef): string {
  return `${name}_${namespace}(${uid})`;
}

/** `spec.containers[0].image`, or `metadata.labels["a.b/c"]`. */
export function formatPath(path: readonly (string | number)[]): string {
  const step = (key: string | number): string =>
    typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join('').replace(/^\./, '');
}
