import type { ConfigMap, ObjectSource, Pod, Problem } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';

interface Reference {
  kind: 'ConfigMap' | 'Secret';
  name: string;
  key?: string;
  path: Problem['path'];
}

interface Ref {
  name?: string;
  secretName?: string;
  key?: string;
  items?: { key: string }[];
  optional?: boolean;
}

/** What the pod refers to and would wait for in vain, since nothing but the files supplies objects. */
export async function missingObjects(pod: Pod, objects: ObjectSource): Promise<Problem[]> {
  const { signal } = new AbortController();
  const missing = new Map<string, Problem['path']>();
  for (const { kind, name, key, path } of requiredReferences(pod)) {
    const object: ConfigMap | undefined = await objects.get(kind, name, pod, signal);
    if (object && (key === undefined || Object.hasOwn({ ...object.data, ...object.binaryData }, key))) continue;
    const what = object
      ? `${kind} ${name} has no key ${key}`
      : `none of the files has a ${kind} ${name} in namespace ${pod.metadata.namespace}`;
    const message = `${what}, so under podwright run the pod waits for ever. Add it, or set optional: true`;
    if (!missing.has(message)) missing.set(message, path);
  }
  return [...missing].map(([message, path]) => ({ path, message }));
}

/** The ConfigMaps, Secrets and keys without which some container of the pod cannot start. */
function requiredReferences(pod: Pod): Reference[] {
  const references: Reference[] = [];
  const add = (kind: Reference['kind'], ref: Ref | undefined, path: Problem['path']): void => {
    const name = ref?.secretName ?? ref?.name;
    if (!ref || !name || ref.optional) return;
    const keys = ref.items?.length ? ref.items.map(({ key }) => key) : [ref.key];
    references.push(...keys.map((key) => ({ kind, name, key, path })));
  };

  const mounted = new Set<string>();
  for (const { container, path } of containersOf(pod)) {
    container.volumeMounts?.forEach(({ name }) => mounted.add(name));
    container.envFrom?.forEach(({ configMapRef, secretRef }, index) => {
      add('ConfigMap', configMapRef, [...path, 'envFrom', index, 'configMapRef']);
      add('Secret', secretRef, [...path, 'envFrom', index, 'secretRef']);
    });
    container.env?.forEach(({ valueFrom }, index) => {
      add('ConfigMap', valueFrom?.configMapKeyRef, [...path, 'env', index, 'valueFrom', 'configMapKeyRef']);
      add('Secret', valueFrom?.secretKeyRef, [...path, 'env', index, 'valueFrom', 'secretKeyRef']);
    });
  }
  pod.spec.volumes?.forEach((volume, index) => {
    if (!mounted.has(volume.name)) return;
    const addBoth = ({ configMap, secret }: { configMap?: Ref; secret?: Ref }, ...within: Problem['path']): void => {
      add('ConfigMap', configMap, ['spec', 'volumes', index, ...within, 'configMap']);
      add('Secret', secret, ['spec', 'volumes', index, ...within, 'secret']);
    };
    addBoth(volume);
    volume.projected?.sources?.forEach((source, at) => addBoth(source, 'projected', 'sources', at));
  });
  return references;
}
