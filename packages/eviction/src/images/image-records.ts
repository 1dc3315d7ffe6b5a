import type { NodeState, PluginHost, StoredImage } from '@podwright/contracts';

/** Times are milliseconds since the epoch. */
interface ImageRecord {
  firstSeen: number;
  lastUsed?: number;
  /** In a shared store, and only if the agent brought the image there: the names that its pulls gave it. */
  pulledAs?: string[];
}

/** What is known of each image, by its ID. It is kept in `host.nodeState`. */
export interface ImageRecords {
  /** Since it was first seen. */
  ageMs(id: string): number;
  /** Since it was last used, or else first seen. */
  idleMs(id: string): number;
  wasEverUsed(id: string): boolean;
  /** Whether the agent pulled it, and nobody has given it another name since. */
  isOwn(image: StoredImage): boolean;
  /** Notes the new images, and forgets those that are gone. The list was asked for at `listedAt`. */
  sync(images: StoredImage[], listedAt: number): void;
  markUsed(id: string): void;
  /** `before` is the image as it was before the pull, if it was there. */
  markPulled(image: StoredImage, before: StoredImage | undefined): void;
  forget(id: string): void;
  /** Stores them, if they have changed. */
  save(): Promise<void>;
}

export function createImageRecords({ clock, nodeState }: Pick<PluginHost, 'clock' | 'nodeState'>): ImageRecords {
  const state = nodeState as NodeState<{ images?: Record<string, ImageRecord> }>;
  const records = new Map(Object.entries(state.get()?.images ?? {}));
  const recordOf = (id: string): ImageRecord => records.get(id) ?? { firstSeen: clock.now() };
  const since = (time: number): number => Math.max(0, clock.now() - time);

  return {
    ageMs: (id) => since(recordOf(id).firstSeen),
    idleMs: (id) => since(recordOf(id).lastUsed ?? recordOf(id).firstSeen),
    wasEverUsed: (id) => recordOf(id).lastUsed !== undefined,
    isOwn({ id, names }) {
      const { pulledAs } = recordOf(id);
      return pulledAs !== undefined && names.every((name) => pulledAs.includes(name));
    },
    sync(images, listedAt) {
      const present = new Set(images.map(({ id }) => id));
      for (const [id, { lastUsed = -Infinity }] of records)
        if (!present.has(id) && lastUsed < listedAt) records.delete(id);
      for (const id of present) records.set(id, recordOf(id));
    },
    markUsed: (id) => void records.set(id, { ...recordOf(id), lastUsed: clock.now() }),
    markPulled({ id, names }, before) {
      const record = recordOf(id);
      if (before && !record.pulledAs) return;
      const added = names.filter((name) => !before?.names.includes(name));
      records.set(id, { ...record, pulledAs: [...new Set([...(record.pulledAs ?? []), ...added])] });
    },
    forget: (id) => void records.delete(id),
    async save() {
      const images = Object.fromEntries(records);
      if (JSON.stringify(images) !== JSON.stringify(state.get()?.images ?? {})) await state.set({ images });
    },
  };
}
