import type { Pod } from '@podwright/contracts';
import type { Entry } from './entry';

/** The pods that the node knows of, by UID and by name. */
export interface PodRegistry {
  get(uid: string): Entry | undefined;
  all(): Entry[];
  /** Adds the entry, or replaces the one with its UID. */
  set(entry: Entry): void;
  delete(uid: string): void;
  /** The pods with its namespace and name, and another UID. */
  namesakes(pod: Pod): Entry[];
}

export const nameOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

export function createPodRegistry(): PodRegistry {
  const byUid = new Map<string, Entry>();
  const uidsByName = new Map<string, Set<string>>();

  function forgetName(uid: string): void {
    const entry = byUid.get(uid);
    const uids = entry && uidsByName.get(nameOf(entry.pod));
    if (uids?.delete(uid) && uids.size === 0) uidsByName.delete(nameOf(entry!.pod));
  }

  return {
    get: (uid) => byUid.get(uid),
    all: () => [...byUid.values()],
    set(entry) {
      const { uid } = entry.pod.metadata;
      forgetName(uid);
      byUid.set(uid, entry);
      uidsByName.set(nameOf(entry.pod), (uidsByName.get(nameOf(entry.pod)) ?? new Set<string>()).add(uid));
    },
    delete(uid) {
      forgetName(uid);
      byUid.delete(uid);
    },
    namesakes: (pod) =>
      [...(uidsByName.get(nameOf(pod)) ?? [])].flatMap((uid) =>
        uid === pod.metadata.uid ? [] : (byUid.get(uid) ?? []),
      ),
  };
}
