import type { DownwardItem, KeyToPath, Pod, Volume, VolumeProjection } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { fieldValue, resourceValue } from '../downward';
import { createObjectReader, type ObjectValues } from '../objects';
import { mapLimited } from '../pacing';
import type { SetupDeps } from '../deps';
import type { ProjectedFile } from './atomic-writer';

export type TokenSource = NonNullable<VolumeProjection['serviceAccountToken']>;

export interface Projection {
  sources: VolumeProjection[];
  defaultMode: number;
}

interface ReadContext {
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

/** Reads the objects and tokens. The files are worked out only as they are iterated, one at a time. */
export async function readFiles(
  { objects, allocatable }: SetupDeps,
  { sources, defaultMode }: Projection,
  { pod, token, signal }: ReadContext,
): Promise<Iterable<ProjectedFile>> {
  const readObject = createObjectReader(objects, { pod, signal, withBinaryData: true });

  function* ofObject(values: ObjectValues, items: KeyToPath[] | undefined): Iterable<ProjectedFile> {
    for (const item of items?.length ? items : values.keys()) {
      const { key, path, mode }: KeyToPath = typeof item === 'string' ? { key: item, path: item } : item;
      const value = values.get(key);
      if (value) yield { path, ...value, mode: mode ?? defaultMode };
    }
  }

  function* ofPod(items: DownwardItem[]): Iterable<ProjectedFile> {
    // Many items may name all of the annotations.
    const texts = new Map<string, string>();
    for (const { path, mode, fieldRef, resourceFieldRef: resource } of items) {
      const field = fieldRef?.fieldPath ?? '';
      if (!resource && !texts.has(field)) texts.set(field, fieldValue(pod, field));
      const data = resource ? resourceValue(pod, resource, allocatable) : texts.get(field)!;
      yield { path, data, encoding: 'utf8', mode: mode ?? defaultMode };
    }
  }

  async function ofToken(source: TokenSource): Promise<ProjectedFile[]> {
    const user = soleUserOf(pod);
    const isOwned = user !== undefined || pod.spec.securityContext?.fsGroup !== undefined;
    const data = await token(source, signal);
    return [{ path: source.path, data, encoding: 'utf8', mode: isOwned ? 0o600 : defaultMode, user }];
  }

  async function ofSource(source: VolumeProjection): Promise<Iterable<ProjectedFile>> {
    const { configMap, secret, downwardAPI, serviceAccountToken } = source;
    if (configMap) return ofObject(await readObject('ConfigMap', configMap), configMap.items);
    if (secret) return ofObject(await readObject('Secret', secret), secret.items);
    return serviceAccountToken ? ofToken(serviceAccountToken) : ofPod(downwardAPI?.items ?? []);
  }

  return concat(await mapLimited(sources, ofSource));
}

function* concat<T>(parts: Iterable<T>[]): Iterable<T> {
  for (const part of parts) yield* part;
}

/** The user that all of the pod's containers are told to run as, if there is one. */
function soleUserOf(pod: Pod): number | undefined {
  const users = containersOf(pod)
    .filter(({ role }) => role !== 'ephemeral')
    .map(({ container }) => container.securityContext?.runAsUser ?? pod.spec.securityContext?.runAsUser);
  return users.every((user) => user === users[0]) ? users[0] : undefined;
}
