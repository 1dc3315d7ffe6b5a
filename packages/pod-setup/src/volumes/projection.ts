import type { KeyToPath, ObjectRef, Pod, Volume, VolumeProjection } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { fieldValue, resourceValue } from '../downward';
import { readObject, valueOf, type ObjectKind } from '../objects';
import type { Workshop } from '../workshop';
import type { ProjectedFile } from './atomic-writer';

export type TokenSource = NonNullable<VolumeProjection['serviceAccountToken']>;

export interface Projection {
  sources: VolumeProjection[];
  defaultMode: number;
}

interface Reading {
  pod: Pod;
  token: (source: TokenSource, signal: AbortSignal) => Promise<string>;
  signal: AbortSignal;
}

/** ConfigMap, Secret and downward volumes are projected ones with a single source. Other kinds give nothing. */
export function projectionOf({ configMap, secret, downwardAPI, projected }: Volume): Projection | undefined {
  const declared = configMap ?? secret ?? downwardAPI ?? projected;
  const single = { configMap, downwardAPI, secret: secret && { ...secret, name: secret.secretName } };
  const sources = projected ? (projected.sources ?? []) : [single];
  return declared ? { sources, defaultMode: declared.defaultMode ?? 0o644 } : undefined;
}

/** The files as they should be now. Of two with the same path, the later counts. */
export async function filesOf(
  { objects, allocatable }: Workshop,
  { sources, defaultMode }: Projection,
  { pod, token, signal }: Reading,
): Promise<ProjectedFile[]> {
  async function ofObject(kind: ObjectKind, source: ObjectRef & { items?: KeyToPath[] }): Promise<ProjectedFile[]> {
    const request = { ...source, kind, pod, signal };
    const values = await readObject(objects, request, { withBinaryData: true });
    const items: KeyToPath[] = source.items?.length
      ? source.items
      : [...values.keys()].map((key) => ({ key, path: key }));
    return items.flatMap(({ key, path, mode }) => {
      const data = valueOf(values, key, request);
      return data ? [{ path, data, mode: mode ?? defaultMode }] : [];
    });
  }

  async function ofToken(source: TokenSource): Promise<ProjectedFile[]> {
    const user = soleUserOf(pod);
    const isOwned = user !== undefined || pod.spec.securityContext?.fsGroup !== undefined;
    const data = Buffer.from(await token(source, signal));
    return [{ path: source.path, data, mode: isOwned ? 0o600 : defaultMode, user }];
  }

  async function ofSource({
    configMap,
    secret,
    downwardAPI,
    serviceAccountToken,
  }: VolumeProjection): Promise<ProjectedFile[]> {
    if (configMap) return ofObject('ConfigMap', configMap);
    if (secret) return ofObject('Secret', secret);
    if (serviceAccountToken) return ofToken(serviceAccountToken);
    return (downwardAPI?.items ?? []).map(({ path, mode, fieldRef, resourceFieldRef: resource }) => {
      const text = resource ? resourceValue(pod, resource, allocatable) : fieldValue(pod, fieldRef?.fieldPath ?? '');
      return { path, data: Buffer.from(text), mode: mode ?? defaultMode };
    });
  }

  return (await Promise.all(sources.map(ofSource))).flat();
}

/** The user that all of the pod's containers are told to run as, if there is one. */
function soleUserOf(pod: Pod): number | undefined {
  const users = containersOf(pod)
    .filter(({ role }) => role !== 'ephemeral')
    .map(({ container }) => container.securityContext?.runAsUser ?? pod.spec.securityContext?.runAsUser);
  return users.every((user) => user === users[0]) ? users[0] : undefined;
}
