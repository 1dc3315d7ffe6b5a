import type { Pod } from '@podwright/contracts';
import { hasEnded } from '@podwright/pod-model';
import type { Worker } from '../worker/worker';

/** A pod that the node knows of. */
export interface Entry {
  pod: Pod;
  /** Unknown for a pod in the runtime that does not say where it came from. */
  source?: string;
  /** Who last described it. Only a source can say that it should run. */
  knownFrom: 'source' | 'checkpoint' | 'runtime';
  /** It was on the node before this agent took it up, so it is not admitted again. */
  adopted: boolean;
  admitted?: boolean;
  /** Its source has taken it away. `limitSeconds` caps its grace period. */
  dismissal?: { limitSeconds?: number };
  /** It has been asked for again while on its way out. */
  comeback?: { source: string; pod: Pod };
  worker?: Worker;
}

export interface Roster {
  get(uid: string): Entry | undefined;
  all(): Entry[];
  add(entry: Entry): void;
  delete(entry: Entry): void;
  /** The other pods with its namespace and name. */
  namesakes(entry: Entry): Entry[];
  /** The pods that hold the node's resources. */
  admitted(): Iterable<Pod>;
}

const nameOf = ({ pod: { metadata } }: Entry): string => `${metadata.namespace}/${metadata.name}`;

export function createRoster(): Roster {
  const byUid = new Map<string, Entry>();
  const byName = new Map<string, Entry[]>();
  const namesakes = (entry: Entry): Entry[] => byName.get(nameOf(entry))?.filter((other) => other !== entry) ?? [];

  return {
    get: (uid) => byUid.get(uid),
    all: () => [...byUid.values()],
    add(entry) {
      byUid.set(entry.pod.metadata.uid, entry);
      byName.set(nameOf(entry), [...namesakes(entry), entry]);
    },
    delete(entry) {
      byUid.delete(entry.pod.metadata.uid);
      const others = namesakes(entry);
      if (others.length > 0) byName.set(nameOf(entry), others);
      else byName.delete(nameOf(entry));
    },
    namesakes,
    admitted: () => ({
      *[Symbol.iterator]() {
        for (const { pod, worker, adopted, admitted, dismissal } of byUid.values()) {
          const holding = worker ? worker.holding() : (adopted || admitted) && !hasEnded(pod.status) ? pod : undefined;
          // The scheduler has already given a dismissed pod's share to another.
          if (holding && !dismissal) yield holding;
        }
      },
    }),
  };
}
