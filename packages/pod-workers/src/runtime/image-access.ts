import { createHash } from 'node:crypto';
import type { Image, Images, NodeState, PullOptions, RegistryCredentials } from '@podwright/contracts';

const CREDENTIALS_PER_IMAGE = 32;
/** Each costs a call to the runtime at every start, and a tenant can cancel pulls of any number of names. */
const MOST_CANCELLED_PULLS = 16;

/** This is stored as it is. */
interface PullRecords {
  /** By the ID of each image that only credentials have pulled: their digests. Any pod may use the other images. */
  private: Record<string, string[]>;
  /**
   * By name, the pulls with credentials whose result is not recorded yet. What they bring is private from its first
   * moment. `publicId` is the public image that had the name before.
   */
  pulling: Record<string, { publicId?: string }>;
}

/** Keeps a pod from using a private image that another pod's credentials brought to the node. */
export interface ImageAccess {
  /** Whether a pod may use an image that is present without pulling it. `credentials` is called only if it is private. */
  allows(image: Image, credentials: () => Promise<RegistryCredentials[]>, signal: AbortSignal): Promise<boolean>;
  /** Pulls an image, and records what that took. */
  pull(name: string, options: PullOptions): Promise<Image>;
}

const digestOf = ({ username, password, identityToken }: RegistryCredentials): string =>
  createHash('sha256')
    .update(JSON.stringify([username, password, identityToken]))
    .digest('hex');

const without = <T>(table: Record<string, T>, keys: string[]): Record<string, T> =>
  Object.fromEntries(Object.entries(table).filter(([key]) => !keys.includes(key)));

/** Only a runtime that has images may be asked about them. */
export function createImageAccess(runtime: { images?: Images }, state: NodeState | undefined): ImageAccess {
  const pullsUnderWay = new Map<string, number>();
  let latest: PullRecords | undefined;
  const records = (): PullRecords => (latest ??= (state?.get() as PullRecords) ?? { private: {}, pulling: {} });

  async function store(change: Partial<PullRecords>): Promise<void> {
    latest = { ...records(), ...change };
    await state?.set(latest);
  }

  /** The digests of the credentials that give access to an image, or nothing if it is public. */
  async function digestsFor({ id }: Image, signal: AbortSignal): Promise<string[] | undefined> {
    for (const [name, { publicId }] of Object.entries(records().pulling)) {
      if (id !== publicId && (await runtime.images!.find(name, signal))?.id === id) return records().private[id] ?? [];
    }
    return records().private[id];
  }

  async function forgetRemoved(signal: AbortSignal): Promise<void> {
    const before = records().private;
    const present = await runtime.images!.list?.(signal);
    const isRemoved = (id: string): boolean =>
      records().private[id] === before[id] && present?.every((image) => image.id !== id) === true;
    const removed = Object.keys(before).filter(isRemoved);
    if (removed.length > 0) await store({ private: without(records().private, removed) });
  }

  /** Records what the oldest cancelled pulls have brought by now, and forgets them. */
  async function settleCancelled(signal: AbortSignal): Promise<void> {
    const cancelled = Object.entries(records().pulling).filter(([name]) => !pullsUnderWay.has(name));
    for (const [name, { publicId }] of cancelled.slice(0, -MOST_CANCELLED_PULLS)) {
      const id = (await runtime.images!.find(name, signal))?.id;
      if (pullsUnderWay.has(name)) continue;
      const brought = id === undefined || id === publicId ? {} : { [id]: [] };
      await store({ private: { ...brought, ...records().private }, pulling: without(records().pulling, [name]) });
    }
  }

  async function pullAnonymously(name: string, options: PullOptions): Promise<Image> {
    const image = await runtime.images!.pull(name, options);
    const { private: restricted, pulling } = records();
    if (restricted[image.id] || Object.hasOwn(pulling, name)) {
      const rest = pullsUnderWay.has(name) ? { ...pulling, [name]: { publicId: image.id } } : without(pulling, [name]);
      await store({ private: without(restricted, [image.id]), pulling: rest });
    }
    return image;
  }

  async function pullWith(credentials: RegistryCredentials, name: string, options: PullOptions): Promise<Image> {
    const { signal } = options;
    await settleCancelled(signal);
    const present = await runtime.images!.find(name, signal);
    const publicId = present && !(await digestsFor(present, signal)) ? present.id : undefined;
    const wasUnrecorded = Object.hasOwn(records().pulling, name) && present !== undefined && !publicId;
    // A pull that is cancelled may still bring the image, so only an answer ends its entry in `pulling`.
    let mayHavePulled = true;
    pullsUnderWay.set(name, (pullsUnderWay.get(name) ?? 0) + 1);
    try {
      await store({ pulling: { ...records().pulling, [name]: { publicId } } });
      const image = await runtime.images!.pull(name, options).catch((error: unknown) => {
        mayHavePulled = signal.aborted || wasUnrecorded;
        throw error;
      });
      if (image.id !== publicId) {
        const digests = new Set([digestOf(credentials), ...(records().private[image.id] ?? [])]);
        await store({ private: { ...records().private, [image.id]: [...digests].slice(0, CREDENTIALS_PER_IMAGE) } });
      }
      mayHavePulled = false;
      forgetRemoved(signal).catch(() => {});
      return image;
    } finally {
      const others = (pullsUnderWay.get(name) ?? 1) - 1;
      if (others > 0) pullsUnderWay.set(name, others);
      else pullsUnderWay.delete(name);
      if (others === 0 && !mayHavePulled) void store({ pulling: without(records().pulling, [name]) });
    }
  }

  return {
    async allows(image, credentials, signal) {
      const digests = await digestsFor(image, signal);
      return !digests || (await credentials()).some((candidate) => digests.includes(digestOf(candidate)));
    },
    pull: (name, options) =>
      options.credentials ? pullWith(options.credentials, name, options) : pullAnonymously(name, options),
  };
}
