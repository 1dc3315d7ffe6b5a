// What a driver is told of a volume, from the PersistentVolume, the CSIDriver object and the pod.
import type { V1CSIDriverSpec, V1SecretReference } from '@kubernetes/client-node';
import type { PluginHost, Pod, Secret } from '@podwright/contracts';
import { KUBE_CLIENT, pathIn } from '@podwright/kube-client';
import { formatTimestamp } from '@podwright/pod-model';
import type { VolumeSpec } from '../claims';
import type { Mode, VolumeCapability } from '../generated/csi';
import type { Driver } from './drivers';

const PREFIX = 'csi.storage.k8s.io/';

export type DriverSpec = V1CSIDriverSpec & { serviceAccountTokenInSecrets?: boolean };

export function capabilityOf({ source }: VolumeSpec, driver: Driver, pod: Pod): VolumeCapability {
  const knowsSingleWriters = driver.can('SINGLE_NODE_MULTI_WRITER_MODES');
  const modes: Record<string, Mode> = {
    ReadOnlyMany: 'MULTI_NODE_READER_ONLY',
    ReadWriteMany: 'MULTI_NODE_MULTI_WRITER',
    ReadWriteOnce: knowsSingleWriters ? 'SINGLE_NODE_MULTI_WRITER' : 'SINGLE_NODE_WRITER',
    ReadWriteOncePod: knowsSingleWriters ? 'SINGLE_NODE_SINGLE_WRITER' : 'SINGLE_NODE_WRITER',
  };
  const accessMode = { mode: modes[source.accessModes?.[0] ?? 'ReadWriteOnce'] ?? 'UNKNOWN_MODE' };
  if (source.volumeMode === 'Block') return { accessMode, block: {} };
  const group = driver.can('VOLUME_MOUNT_GROUP') ? pod.spec.securityContext?.fsGroup : undefined;
  return {
    accessMode,
    mount: {
      fsType: source.csi?.fsType ?? '',
      mountFlags: source.mountOptions ?? [],
      volumeMountGroup: String(group ?? ''),
    },
  };
}

/** Whether the agent, and not the driver or nobody, gives the volume to the pod's `fsGroup`. */
export function takesFsGroup({ source }: VolumeSpec, driver: Driver, { fsGroupPolicy }: DriverSpec): boolean {
  if (driver.can('VOLUME_MOUNT_GROUP') || source.volumeMode === 'Block' || fsGroupPolicy === 'None') return false;
  const hasOneNode = source.accessModes?.some((mode) => mode.startsWith('ReadWriteOnce')) ?? false;
  return fsGroupPolicy === 'File' || (Boolean(source.csi?.fsType) && hasOneNode);
}

export function podInfoOf({ metadata, spec }: Pod, isInline: boolean): Record<string, string> {
  return {
    [`${PREFIX}pod.name`]: metadata.name,
    [`${PREFIX}pod.namespace`]: metadata.namespace,
    [`${PREFIX}pod.uid`]: metadata.uid,
    [`${PREFIX}serviceAccount.name`]: spec.serviceAccountName ?? '',
    [`${PREFIX}ephemeral`]: String(isInline),
  };
}

export async function secretsAt(
  host: PluginHost,
  reference: V1SecretReference | undefined,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  if (!reference?.name) return {};
  const path = pathIn(reference.namespace ?? 'default', 'secrets', reference.name);
  const { data = {} } = await host.use(KUBE_CLIENT).request<Secret>('GET', path, { signal });
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

/** Gives the pod's tokens that the driver asks for, and asks for new ones when four fifths of their life are over. */
export function createTokenSource(
  { objects, clock }: PluginHost,
  pod: Pod,
  { tokenRequests = [] }: DriverSpec,
): (signal: AbortSignal) => Promise<Record<string, string>> {
  let tokens: Record<string, string> = {};
  let renewAt = tokenRequests.length > 0 ? -Infinity : Infinity;
  return async (signal) => {
    if (clock.now() < renewAt) return tokens;
    const granted = await Promise.all(
      tokenRequests.map(async (request) => {
        if (!objects?.token) throw new Error('the driver asks for tokens, and this agent can get none');
        return { audience: request.audience, ...(await objects.token(request, pod, signal)) };
      }),
    );
    const byAudience = granted.map(({ audience, token, expiresAt }) => [
      audience,
      { token, expirationTimestamp: formatTimestamp(expiresAt) },
    ]);
    tokens = { [`${PREFIX}serviceAccount.tokens`]: JSON.stringify(Object.fromEntries(byAudience)) };
    renewAt = clock.now() + 0.8 * (Math.min(...granted.map(({ expiresAt }) => expiresAt)) - clock.now());
    return tokens;
  };
}
