import type { ConfigMap, ObjectSource, Pod, Secret } from '@podwright/contracts';
import { stableUid } from '@podwright/pod-model';
import type { Diagnostic, Location } from './diagnostic';
import type { ManifestPod, Manifests, SkippedObject } from './manifests';

interface Named {
  kind: string;
  /** `namespace/name`. */
  key: string;
  namedAt: Location;
}

/** What one object of a file gives. */
export type Entry =
  | ({ type: 'pod'; pod: ManifestPod } & Named)
  | ({ type: 'data'; object: ConfigMap | Secret } & Named)
  | { type: 'skipped'; object: SkippedObject };

export interface FileContents {
  file: string;
  entries: Entry[];
  diagnostics: Diagnostic[];
}

/** Joins what the files gave, and finds the faults that no one object shows. */
export function collect(files: FileContents[]): Manifests {
  const pods = new Map<string, ManifestPod>();
  const data = new Map<string, ConfigMap | Secret>();
  const skipped: SkippedObject[] = [];
  const defined = new Map<string, Location>();

  const add = (entry: Entry): Diagnostic[] => {
    if (entry.type === 'skipped') {
      skipped.push(entry.object);
      return [];
    }
    const id = `${entry.kind} ${entry.key}`;
    const first = defined.get(id);
    if (first) {
      const message = `${id} is already defined at ${first.file}:${first.line}`;
      return [{ ...entry.namedAt, severity: 'error', code: 'duplicate', message, fix: 'Rename or remove one.' }];
    }
    defined.set(id, entry.namedAt);
    if (entry.type === 'data') data.set(id, entry.object);
    else addPod(pods, entry.pod);
    return [];
  };

  const diagnostics = files.flatMap((file) => [...file.diagnostics, ...file.entries.flatMap(add)].sort(byPosition));
  const hasError = (): boolean => diagnostics.some(({ severity }) => severity === 'error');
  if (!hasError() && defined.size + skipped.length === 0) diagnostics.push(...files.map(nothingIn));

  const get = async (kind: string, name: string, pod: Pod): Promise<ConfigMap | Secret | undefined> =>
    data.get(`${kind} ${pod.metadata.namespace}/${name}`);
  const objects: ObjectSource = { get };
  return { pods: [...pods.values()], objects, skipped, diagnostics, ok: !hasError() };
}

/** A Deployment and a Job may share a name, but their pods may not: the later one has its kind added. */
function addPod(pods: Map<string, ManifestPod>, entry: ManifestPod): void {
  const { metadata } = entry.pod;
  const key = `${metadata.namespace}/${metadata.name}`;
  if (!pods.has(key)) return void pods.set(key, entry);
  const suffix = `-${entry.kind.toLowerCase()}`;
  const renamed = { ...metadata, name: metadata.name + suffix, uid: stableUid(key + suffix) };
  addPod(pods, { ...entry, pod: { ...entry.pod, metadata: renamed } });
}

function byPosition(a: Location, b: Location): number {
  return (a.line ?? Infinity) - (b.line ?? Infinity) || (a.column ?? 0) - (b.column ?? 0);
}

function nothingIn({ file }: FileContents): Diagnostic {
  const fix = 'A manifest begins with apiVersion and kind.';
  return { severity: 'error', code: 'no-objects', file, message: 'holds no Kubernetes object', fix };
}
