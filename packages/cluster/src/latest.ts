import type { ObjectMeta } from '@podwright/contracts';

type ApiObject = { metadata: ObjectMeta };

/**
 * The newest known version of each object. Versions come from a watch, in order, and from the answers to our own
 * requests, which may be ahead of the watch or behind it.
 */
export interface Latest<T> {
  get(key: string): T | undefined;
  keys(): string[];
  watched(key: string, object: T, change: 'put' | 'deleted'): void;
  listed(objects: Map<string, T>, resourceVersion: string): void;
  /** From an answer. */
  answered(key: string, object: T): void;
  /** An answer showed that this object is gone. */
  lost(key: string, object: T): void;
}

const versionOf = (object: ApiObject | undefined): bigint => toVersion(object?.metadata.resourceVersion);
const toVersion = (text: string = ''): bigint => (/^\d+$/.test(text) ? BigInt(text) : 0n);

export function createLatest<T extends ApiObject>(): Latest<T> {
  let objects = new Map<string, T>();
  /** The watch has told of everything up to here. */
  let watchedTo = 0n;
  /** What answers have told since the last list or event: a list that was under way meanwhile may be older. */
  const ahead = new Set<string>();
  /** The UIDs of lost objects, whose last changes the watch has yet to tell of. */
  const lostUids = new Set<string | undefined>();

  return {
    get: (key) => objects.get(key),
    keys: () => [...objects.keys()],
    watched(key, object, change) {
      watchedTo = versionOf(object);
      if (change === 'deleted') lostUids.delete(object.metadata.uid);
      if (lostUids.has(object.metadata.uid) || versionOf(objects.get(key)) > watchedTo) return;
      ahead.delete(key);
      if (change === 'put') objects.set(key, object);
      else objects.delete(key);
    },
    listed(listed, resourceVersion) {
      watchedTo = toVersion(resourceVersion);
      const newer = [...objects].filter(([key, object]) => ahead.has(key) && versionOf(object) > watchedTo);
      objects = new Map([...listed, ...newer]);
      ahead.clear();
      lostUids.clear();
    },
    answered(key, object) {
      const known = objects.get(key);
      if (versionOf(object) <= (known ? versionOf(known) : watchedTo)) return;
      objects.set(key, object);
      ahead.add(key);
    },
    lost(key, object) {
      if (objects.get(key)?.metadata.uid !== object.metadata.uid) return;
      objects.delete(key);
      ahead.delete(key);
      lostUids.add(object.metadata.uid);
    },
  };
}
