import { hasCode, messageOf, type Images, type PluginHost, type Pod, type StoredImage } from '@podwright/contracts';
import { containersOf, parseImageName } from '@podwright/pod-model';
import { createImageRecords, type ImageRecords } from './image-records';

/** The node's images, with who needs them. It removes one only while no pod does. */
export interface ImageStore {
  records: ImageRecords;
  /** Those that no container uses, and that are the agent's to remove. The least recently used come first. */
  listUnused(): Promise<StoredImage[]>;
  /** Resolves to false if the image turns out to be needed. Calls must not overlap. */
  remove(image: StoredImage): Promise<boolean>;

  /** Keeps the images that the pod names until `release`. Resolves once no removal from before is under way. */
  reserve(pod: Pod): Promise<void>;
  /** Keeps the image that a container is about to be created from, even if its tag has moved to another. */
  reserveId(uid: string, container: string, id: string): void;
  release(uid: string): void;
  beforePull(name: string): Promise<void>;
  afterPull(id: string): Promise<void>;
}

/** Covers the time from the end of a pull to `reserveId`. */
const KEEP_AFTER_PULL_MS = 30_000;

function imageNamesOf(pod: Pod): string[] {
  const ofVolumes = (pod.spec.volumes ?? []).map(
    (volume) => (volume as { image?: { reference?: string } }).image?.reference,
  );
  const names = [...containersOf(pod).map(({ container }) => container.image), ...ofVolumes];
  return names.flatMap((name) => (name && parseImageName(name) ? name : []));
}

/** A name that the runtime refuses stands for no image. One pod's must not keep every image from being collected. */
function ignoreBadName(error: unknown): undefined {
  if (hasCode(error, 'invalid-argument', 'invalid-image')) return undefined;
  throw error;
}

export function createImageStore(host: PluginHost, images: Required<Images>): ImageStore {
  const { clock, runtime, signal } = host;
  const isShared = runtime.capabilities.sharedImages === true;
  const records = createImageRecords(host);
  const reservations = new Map<string, { names: string[]; ids: Map<string, string> }>();
  const pulledAt = new Map<string, number>();
  /** What each name stood for when it was last looked up. */
  const idsByName = new Map<string, string | undefined>();
  /** In a shared store, by the name that is being pulled: what was there before. */
  const beforePulls = new Map<string, StoredImage[]>();
  let removal: Promise<unknown> | undefined;

  const wantedNames = (): string[] => [
    ...[...reservations.values()].flatMap(({ names }) => names),
    ...host.pods.list().flatMap(({ pod, stage }) => (stage === 'finished' ? [] : imageNamesOf(pod))),
  ];
  const unresolvedName = (): string | undefined => wantedNames().find((name) => !idsByName.has(name));

  async function resolve(name: string): Promise<string | undefined> {
    if (!idsByName.has(name)) idsByName.set(name, (await images.find(name, signal).catch(ignoreBadName))?.id);
    return idsByName.get(name);
  }

  /** It is complete only while there is no `unresolvedName`. */
  function wantedIds(): Set<string | undefined> {
    for (const [id, at] of pulledAt) if (clock.monotonic() - at >= KEEP_AFTER_PULL_MS) pulledAt.delete(id);
    return new Set([
      ...wantedNames().map((name) => idsByName.get(name)),
      ...[...reservations.values()].flatMap(({ ids }) => [...ids.values()]),
      ...pulledAt.keys(),
    ]);
  }

  return {
    records,
    async listUnused() {
      const listedAt = clock.now();
      const stored = await images.list(signal);
      const instances = (await runtime.list({ signal })).flatMap((observed) => observed.instances);
      records.sync(stored, listedAt);
      idsByName.clear();
      for (const name of wantedNames()) await resolve(name);
      const used = wantedIds();
      // A runtime gives an instance's image as an ID or as a digest.
      for (const { image, imageId } of instances)
        used.add(imageId ?? (parseImageName(image) && (await resolve(image))));

      const isUsed = ({ id, names }: StoredImage): boolean => [id, ...names].some((each) => used.has(each));
      for (const { id } of stored.filter(isUsed)) records.markUsed(id);
      return stored
        .filter((image) => !isUsed(image) && !image.pinned && (!isShared || records.isOwn(image)))
        .sort(
          (a, b) =>
            Number(records.wasEverUsed(a.id)) - Number(records.wasEverUsed(b.id)) ||
            records.idleMs(b.id) - records.idleMs(a.id),
        );
    },

    async remove({ id }) {
      for (let name = unresolvedName(); name !== undefined; name = unresolvedName()) await resolve(name);
      // Nothing is awaited between this check and the call, so a pod either is seen here or waits in `reserve`.
      if (wantedIds().has(id)) return false;
      const removing = images.remove(id, signal);
      removal = removing.catch(() => {});
      try {
        await removing;
        records.forget(id);
        return true;
      } catch (error) {
        // A container of another program uses it.
        if (!hasCode(error, 'conflict')) throw error;
        records.markUsed(id);
        return false;
      }
    },

    async reserve(pod) {
      const { uid } = pod.metadata;
      reservations.set(uid, { names: imageNamesOf(pod), ids: reservations.get(uid)?.ids ?? new Map<string, string>() });
      await removal;
    },
    reserveId(uid, container, id) {
      reservations.get(uid)?.ids.set(container, id);
      records.markUsed(id);
    },
    release(uid) {
      for (const id of reservations.get(uid)?.ids.values() ?? []) records.markUsed(id);
      reservations.delete(uid);
      for (const name of beforePulls.keys()) if (!wantedNames().includes(name)) beforePulls.delete(name);
    },

    // A pull also succeeds for an image that its owner already has. Only a list from before tells the two apart.
    async beforePull(name) {
      if (!isShared) return;
      beforePulls.delete(name);
      await images.list(signal).then(
        (stored) => beforePulls.set(name, stored),
        () => {},
      );
    },
    async afterPull(id) {
      pulledAt.set(id, clock.monotonic());
      records.markUsed(id);
      try {
        for (const [name, before] of [...beforePulls]) {
          if ((await images.find(name, signal))?.id !== id) continue;
          beforePulls.delete(name);
          const isIt = (image: StoredImage): boolean => image.id === id;
          const image = (await images.list(signal)).find(isIt);
          if (image) records.markPulled(image, before.find(isIt));
          await records.save();
        }
      } catch (error) {
        if (!signal.aborted) host.log.warn(`Image ${id} will never be collected: ${messageOf(error)}`);
      }
    },
  };
}
