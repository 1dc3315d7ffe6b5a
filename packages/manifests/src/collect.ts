import type { ConfigMap, ObjectSource, Pod, Secret } from '@podwright/contracts';
import { stableUid } from '@podwright/pod-model';
import type { Diagnostic, Location } from './diagnostic';
import type { ManifestPod, ManifestResource, Manifests, Resources, SkippedObject } from './manifests';

const NAME = ['metadata', 'name'];

/** What one object of a file gives. `optional` is a Service or a claim, or the warning that it cannot be used. */
export type Entry =
  | { type: 'pod'; resource: ManifestResource; pod: ManifestPod }
  | { type: 'data'; resource: ManifestResource }
  | { type: 'skipped'; object: SkippedObject; optional?: ManifestResource | Diagnostic };

export interface FileContents {
  file: string;
  entries: Entry[];
  diagnostics: Diagnostic[];
}

/** Joins what the files gave, and finds the faults that no one object shows. Services and claims are skipped. */
export function collect(files: FileContents[]): Manifests {
  const withoutOptional = (entry: Entry): Entry =>
    entry.type === 'skipped' ? { ...entry, optional: undefined } : entry;
  const { resources, ...manifests } = collectResources(
    files.map((file) => ({ ...file, entries: file.entries.map(withoutOptional) })),
  );
  return manifests;
}

export function collectResources(files: FileContents[]): Resources {
  const pods = new Map<string, ManifestPod>();
  const resources = new Map<string, ManifestResource>();
  const skipped: SkippedObject[] = [];

  const define = (resource: ManifestResource, severity: Diagnostic['severity'], pod?: ManifestPod): Diagnostic[] => {
    const { namespace, name } = resource.object.metadata;
    const id = `${resource.kind} ${namespace}/${name}`;
    const first = resources.get(id)?.locate(NAME);
    if (!first) {
      resources.set(id, pod ? { ...resource, pod: addPod(pods, pod) } : resource);
      return [];
    }
    const message = `${id} is already defined at ${first.file}:${first.line}`;
    return [{ ...resource.locate(NAME), severity, code: 'duplicate', message, fix: 'Rename or remove one.' }];
  };

  const add = (entry: Entry): Diagnostic[] => {
    if (entry.type !== 'skipped') return define(entry.resource, 'error', entry.type === 'pod' ? entry.pod : undefined);
    const { optional } = entry;
    if (optional) return 'severity' in optional ? [optional] : define(optional, 'warning');
    skipped.push(entry.object);
    return [];
  };

  const diagnostics = files.flatMap((file) => [...file.diagnostics, ...file.entries.flatMap(add)].sort(byPosition));
  const hasError = (): boolean => diagnostics.some(({ severity }) => severity === 'error');
  if (!hasError() && files.every(({ entries }) => entries.length === 0)) diagnostics.push(...files.map(nothingIn));

  const get = async (kind: string, name: string, pod: Pod): Promise<ConfigMap | Secret | undefined> =>
    resources.get(`${kind} ${pod.metadata.namespace}/${name}`)?.object;
  const objects: ObjectSource = { get };
  return {
    pods: [...pods.values()],
    resources: [...resources.values()],
    objects,
    skipped,
    diagnostics,
    ok: !hasError(),
  };
}

/** A Deployment and a Job may share a name, but their pods may not: the later one has its kind added. */
function addPod(pods: Map<string, ManifestPod>, entry: ManifestPod): Pod {
  const { metadata } = entry.pod;
  const key = `${metadata.namespace}/${metadata.name}`;
  if (!pods.has(key)) {
    pods.set(key, entry);
    return entry.pod;
  }
  const suffix = `-${entry.kind.toLowerCase()}`;
  const renamed = { ...metadata, name: metadata.name + suffix, uid: stableUid(key + suffix) };
  return addPod(pods, { ...entry, pod: { ...entry.pod, metadata: renamed } });
}

function byPosition(a: Location, b: Location): number {
  return (a.line ?? Infinity) - (b.line ?? Infinity) || (a.column ?? 0) - (b.column ?? 0);
}

function nothingIn({ file }: FileContents): Diagnostic {
  const fix = 'A manifest begins with apiVersion and kind.';
  return { severity: 'error', code: 'no-objects', file, message: 'holds no Kubernetes object', fix };
}
