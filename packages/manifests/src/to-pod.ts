import type { Container, PodSpec } from '@podwright/contracts';
import { withDefaults } from '@podwright/pod-model';
import { identityOf } from './identity';
import type { ManifestPod } from './manifests';
import type { PodDraft } from './pod-readers';
import { warnOfProbes } from './probe-warnings';
import type { Field } from './schema/field';

/** Gives a draft that has no error its identity and defaults, and warns of what is legal in it and likely to hurt. */
export function toPod(kind: string, { owner, template, path, ordinal }: PodDraft, object: Field): ManifestPod {
  const field = object.at(...path);
  const { labels, annotations } = template.metadata ?? {};
  const metadata = identityOf({ ...owner, labels, annotations }, object.at('metadata', 'name').location);

  // The schema has checked all that the wire type promises.
  const { serviceAccount, ...spec } = template.spec as PodSpec & { serviceAccount?: string };
  if (serviceAccount) spec.serviceAccountName ||= serviceAccount;
  if ((spec.terminationGracePeriodSeconds ?? 0) < 0) spec.terminationGracePeriodSeconds = 1;
  if (ordinal !== undefined) spec.hostname = metadata.name += `-${ordinal}`;

  const pod = withDefaults({ metadata, spec });
  warnOfProbes(pod, field);
  const fromCluster = kind === 'Pod' && owner.uid !== undefined;
  const injected = fromCluster
    ? (spec.volumes ?? []).findIndex(({ name }) => /^kube-api-access-\w{5}$/.test(name))
    : -1;
  if (injected !== -1) {
    const message = 'a cluster added this volume for its own API server, so it is left out';
    field.at('spec', 'volumes', injected).warn('cluster-token', message, 'Remove it and its mounts.');
  }
  return {
    kind,
    pod: injected === -1 ? pod : { ...pod, spec: withoutVolume(pod.spec, spec.volumes![injected]!.name) },
    locate: (inner) => field.at(...inner).location,
  };
}

function withoutVolume(spec: PodSpec, volume: string): PodSpec {
  const others = ({ name }: { name: string }): boolean => name !== volume;
  const unmounted = (container: Container): Container => ({
    ...container,
    volumeMounts: container.volumeMounts?.filter(others),
  });
  return {
    ...spec,
    volumes: spec.volumes?.filter(others),
    containers: spec.containers.map(unmounted),
    ...(spec.initContainers && { initContainers: spec.initContainers.map(unmounted) }),
  };
}
