import type {
  V1CSIVolumeSource,
  V1NFSVolumeSource,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1PersistentVolumeSpec,
  V1Volume,
} from '@kubernetes/client-node';
import {
  CLUSTER_NODE,
  messageOf,
  PodwrightError,
  type NodeSelectorTerm,
  type PluginHost,
  type Pod,
  type Volume,
} from '@podwright/contracts';
import { KUBE_CLIENT, pathIn, type Wire } from '@podwright/kube-client';
import { containersOf, matchesNodeSelector } from '@podwright/pod-model';
import { stepFailed } from './deps';

export type Claim = Wire<V1PersistentVolumeClaim>;

/** A pod's volume with its claim followed. A source that the pod names itself is put in the same form. */
export interface VolumeSpec {
  /** That of the PersistentVolume, or else the pod's name for the volume. */
  name: string;
  source: Wire<V1PersistentVolumeSpec>;
  /** Whether no part of the pod may write to it. */
  readOnly: boolean;
  claim?: Claim;
  /** The group that its annotation adds to the pod's processes. */
  gid?: number;
}

const asWire = (volume: Volume): Wire<V1Volume> => volume as Wire<V1Volume>;

export function isReadOnly(volume: Volume): boolean {
  const { persistentVolumeClaim, csi, nfs } = asWire(volume);
  return (persistentVolumeClaim ?? csi ?? nfs)?.readOnly ?? false;
}

export function claimNameOf(pod: Pod, volume: Volume): string | undefined {
  return volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : asWire(volume).persistentVolumeClaim?.claimName;
}

export async function resolveVolume(
  host: PluginHost,
  pod: Pod,
  volume: Volume,
  signal: AbortSignal,
): Promise<VolumeSpec> {
  const claimName = claimNameOf(pod, volume);
  const spec =
    claimName === undefined
      ? inlineSpec(pod, volume.name, asWire(volume))
      : await readClaim(host, pod, claimName, signal).catch((cause: unknown) => {
          const message = `error processing PVC ${pod.metadata.namespace}/${claimName}: ${messageOf(cause)}`;
          throw new PodwrightError('unavailable', message, { cause });
        });
  const mode = spec.source.volumeMode ?? 'Filesystem';
  const wrongList = mode === 'Block' ? 'volumeMounts' : 'volumeDevices';
  if (containersOf(pod).some(({ container }) => container[wrongList]?.some(({ name }) => name === volume.name))) {
    throw new PodwrightError(
      'invalid-manifest',
      `volume ${volume.name} has volumeMode ${mode}, but is specified in ${wrongList}`,
    );
  }
  await requireAffinity(host, spec).catch(stepFailed('NodeAffinity check', spec.name));
  return spec;
}

function inlineSpec(
  { metadata: { namespace } }: Pod,
  name: string,
  { csi, nfs }: { csi?: V1CSIVolumeSource; nfs?: V1NFSVolumeSource },
): VolumeSpec {
  const nodePublishSecretRef = csi?.nodePublishSecretRef && { name: csi.nodePublishSecretRef.name, namespace };
  const source = csi ? { csi: { ...csi, volumeHandle: '', nodePublishSecretRef } } : { nfs };
  return { name, source: { ...source, accessModes: ['ReadWriteOnce'] }, readOnly: (csi ?? nfs)?.readOnly ?? false };
}

export async function readClaim(host: PluginHost, pod: Pod, name: string, signal: AbortSignal): Promise<VolumeSpec> {
  const client = host.use(KUBE_CLIENT);
  const volumes = (pod.spec.volumes ?? []).filter((volume) => claimNameOf(pod, volume) === name);
  const claim = await client.request<Claim>('GET', pathIn(pod.metadata.namespace, 'persistentvolumeclaims', name), {
    signal,
  });
  const { deletionTimestamp, finalizers, ownerReferences, uid } = claim.metadata ?? {};
  if (deletionTimestamp && !finalizers?.includes('kubernetes.io/pvc-protection'))
    throw new Error('PVC is being deleted');
  if (
    volumes.some(({ ephemeral }) => ephemeral) &&
    !ownerReferences?.some((owner) => owner.controller && owner.uid === pod.metadata.uid)
  ) {
    throw new Error('PVC was not created for this pod (the pod is not its owner)');
  }
  const volumeName = claim.spec?.volumeName;
  if (!volumeName || claim.status?.phase !== 'Bound') throw new Error('PVC is not bound');

  const path = `/api/v1/persistentvolumes/${encodeURIComponent(volumeName)}`;
  const { metadata, spec: source = {} } = await client.request<Wire<V1PersistentVolume>>('GET', path, { signal });
  if (source.claimRef?.uid !== uid) throw new Error(`the PersistentVolume ${volumeName} is bound to another claim`);
  const gid = metadata?.annotations?.['pv.beta.kubernetes.io/gid'] ?? '';
  return {
    name: volumeName,
    source,
    claim,
    // The pod's volumes that name one claim share one mount.
    readOnly: volumes.every(isReadOnly),
    gid: /^\d+$/.test(gid) ? Number(gid) : undefined,
  };
}

async function requireAffinity(host: PluginHost, { source }: VolumeSpec): Promise<void> {
  const terms: NodeSelectorTerm[] | undefined = source.nodeAffinity?.required?.nodeSelectorTerms;
  if (!terms) return;
  // The scheduler may have seen a newer Node than this agent has.
  for (const fresh of [false, true]) {
    const { metadata } = await host.use(CLUSTER_NODE).read({ fresh });
    if (matchesNodeSelector(terms, host.node.name, metadata.labels ?? {})) return;
  }
  throw new Error('no matching NodeSelectorTerms');
}
