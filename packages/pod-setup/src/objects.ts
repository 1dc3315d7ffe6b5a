import { PodwrightError, type ObjectRef, type ObjectSource, type Pod } from '@podwright/contracts';

export type ObjectKind = 'ConfigMap' | 'Secret';

export interface ObjectRequest extends ObjectRef {
  kind: ObjectKind;
  pod: Pod;
  signal: AbortSignal;
}

/** An object's values by key, decoded. It is empty for an optional object that is missing. */
export async function readObject(
  objects: ObjectSource | undefined,
  { kind, name, optional, pod, signal }: ObjectRequest,
  { withBinaryData = false } = {},
): Promise<Map<string, Buffer>> {
  const object = await objects?.get(kind, name, pod, signal);
  if (!object && !optional) throw new PodwrightError('not-found', `${kind.toLowerCase()} "${name}" not found`);
  const decode = (data: Record<string, string> | undefined, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value ?? '', encoding)]);
  const binaryData = withBinaryData && object && 'binaryData' in object ? object.binaryData : undefined;
  return new Map([...decode(object?.data, kind === 'Secret' ? 'base64' : 'utf8'), ...decode(binaryData, 'base64')]);
}

/** Nothing if the key is missing and the object optional. */
export function valueOf(values: Map<string, Buffer>, key: string, request: ObjectRequest): Buffer | undefined {
  const { kind, name, optional, pod } = request;
  if (values.has(key) || optional) return values.get(key);
  throw new PodwrightError('not-found', `couldn't find key ${key} in ${kind} ${pod.metadata.namespace}/${name}`);
}
