import { createHash } from 'node:crypto';
import type { Container, Pod, PodManifest, Probe } from '@podwright/contracts';
import { parseImageName } from './image';

export const DEFAULT_GRACE_SECONDS = 30;

/** A UID that depends on `seed` alone, so that the same pod is recognised after a restart. */
export function stableUid(seed: string): string {
  return createHash('sha256').update(seed).digest('hex').slice(0, 32);
}

/** Gives a pod an identity, and the API server's defaults for the fields that decide its life. It changes no input. */
export function withDefaults(manifest: PodManifest): Pod {
  const { metadata, spec } = manifest;
  const namespace = metadata.namespace || 'default';
  const defaulted = (container: Container): Container => containerWithDefaults(container, spec.hostNetwork ?? false);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    ...manifest,
    metadata: { ...metadata, namespace, uid: metadata.uid || stableUid(`${namespace}/${metadata.name}`) },
    spec: {
      ...spec,
      restartPolicy: spec.restartPolicy || 'Always',
      dnsPolicy: spec.dnsPolicy || 'ClusterFirst',
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
      enableServiceLinks: spec.enableServiceLinks ?? true,
      containers: spec.containers.map(defaulted),
      ...(spec.initContainers && { initContainers: spec.initContainers.map(defaulted) }),
      ...(spec.ephemeralContainers && { ephemeralContainers: spec.ephemeralContainers.map(defaulted) }),
    },
  };
}

function containerWithDefaults(container: Container, hostNetwork: boolean): Container {
  const { ports, resources, startupProbe, livenessProbe, readinessProbe } = container;
  return {
    ...container,
    imagePullPolicy: container.imagePullPolicy || defaultPullPolicy(container.image ?? ''),
    terminationMessagePath: container.terminationMessagePath || '/dev/termination-log',
    terminationMessagePolicy: container.terminationMessagePolicy || 'File',
    ...(resources?.limits && { resources: { ...resources, requests: { ...resources.limits, ...resources.requests } } }),
    ...(ports && {
      ports: ports.map((port) => ({
        ...port,
        protocol: port.protocol || 'TCP',
        ...(hostNetwork && { hostPort: port.hostPort || port.containerPort }),
      })),
    }),
    ...(startupProbe && { startupProbe: probeWithDefaults(startupProbe) }),
    ...(livenessProbe && { livenessProbe: probeWithDefaults(livenessProbe) }),
    ...(readinessProbe && { readinessProbe: probeWithDefaults(readinessProbe) }),
  };
}

function defaultPullPolicy(image: string): Container['imagePullPolicy'] {
  const name = parseImageName(image);
  return name && (name.tag ?? name.digest ?? 'latest') === 'latest' ? 'Always' : 'IfNotPresent';
}

type Defaulted = 'timeoutSeconds' | 'periodSeconds' | 'successThreshold' | 'failureThreshold';

/** A zero means the default, as it does to the API server. */
export function probeWithDefaults(probe: Probe): Probe & Record<Defaulted, number> {
  const { httpGet } = probe;
  return {
    ...probe,
    ...(httpGet && { httpGet: { ...httpGet, path: httpGet.path || '/', scheme: httpGet.scheme || 'HTTP' } }),
    timeoutSeconds: probe.timeoutSeconds || 1,
    periodSeconds: probe.periodSeconds || 10,
    successThreshold: probe.successThreshold || 1,
    failureThreshold: probe.failureThreshold || 3,
  };
}
