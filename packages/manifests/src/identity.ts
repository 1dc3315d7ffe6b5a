import type { ObjectMeta } from '@podwright/contracts';
import { stableUid } from '@podwright/pod-model';
import type { Location } from './diagnostic';
import type { Metadata } from './schema/metadata';

/**
 * An object's metadata without what an API server gave it, as in the output of `kubectl get`. A generated name comes
 * from where the object was written, so it is the same at each reading.
 */
export function identityOf(metadata: Metadata, { file, line }: Location): ObjectMeta & { namespace: string } {
  const { name, generateName = '', namespace, labels, annotations } = metadata;
  return {
    name: name || generateName.slice(0, 58) + stableUid(`${file}:${line}`).slice(0, 5),
    namespace: namespace || 'default',
    ...(labels && { labels }),
    ...(annotations && { annotations }),
  };
}
