import {
  PodwrightError,
  type ConfigMap,
  type ObjectRef,
  type ObjectSource,
  type Pod,
  type Secret,
} from '@podwright/contracts';

export type ObjectKind = 'ConfigMap' | 'Secret';

/** As the object holds it. It is decoded only when it is used. */
export interface EncodedValue {
  data: string;
  encoding: 'utf8' | 'base64';
}

/** A ConfigMap's or Secret's values. An optional object that is missing has none. */
export interface ObjectValues {
  keys(): string[];
  /** Throws for a key that is missing, unless the reference is optional. */
  get(key: string): EncodedValue | undefined;
}

export type ReadObject = (kind: ObjectKind, reference: ObjectRef) => Promise<ObjectValues>;

export function textOf({ data, encoding }: EncodedValue): string {
  return encoding === 'utf8' ? data : Buffer.from(data, encoding).toString();
}

/** Reads each object once, so that a user name and its password come from the same version. */
export function createObjectReader(
  objects: ObjectSource | undefined,
  { pod, signal, withBinaryData = false }: { pod: Pod; signal: AbortSignal; withBinaryData?: boolean },
): ReadObject {
  const reads = new Map<string, Promise<ConfigMap | Secret | undefined> | undefined>();
  return async (kind, { name, optional }) => {
    const id = `${kind}/${name}`;
    if (!reads.has(id)) reads.set(id, objects?.get(kind, name, pod, signal));
    const object = await reads.get(id);
    if (!object && !optional) throw new PodwrightError('not-found', `${kind.toLowerCase()} "${name}" not found`);
    const data = object?.data ?? {};
    const binaryData = (withBinaryData && object && 'binaryData' in object && object.binaryData) || {};
    return {
      keys: () => Object.keys(data).concat(Object.keys(binaryData)),
      get(key) {
        if (Object.hasOwn(binaryData, key)) return { data: binaryData[key] ?? '', encoding: 'base64' };
        if (Object.hasOwn(data, key)) return { data: data[key] ?? '', encoding: kind === 'Secret' ? 'base64' : 'utf8' };
        if (optional) return undefined;
        throw new PodwrightError('not-found', `couldn't find key ${key} in ${kind} ${pod.metadata.namespace}/${name}`);
      },
    };
  };
}
