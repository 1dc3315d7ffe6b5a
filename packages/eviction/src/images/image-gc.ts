import {
  messageOf,
  PodwrightError,
  provide,
  repeat,
  serviceKey,
  STATS,
  type Images,
  type Plugin,
  type PluginHost,
  type StoredImage,
} from '@podwright/contracts';
import { formatBytes, ifFresh, MAX_AGE_MS } from '../figures';
import { createImageStore, type ImageStore } from './image-store';
import { keepList } from './keep-list';

export interface ImageGcOptions {
  /** Images are removed once their file system is this full. Defaults to 85, and 100 means never. */
  highThresholdPercent?: number;
  /** They are removed until it is only this full. Defaults to 80. */
  lowThresholdPercent?: number;
  /** An image that was first seen less than this long ago stays. Defaults to two minutes. */
  minimumAgeMs?: number;
  /** An image that has been unused for longer goes, however empty the disk. Defaults to none. */
  maximumAgeMs?: number;
  /** Images that are never removed: `nginx` for every tag, `nginx:1.27`, or a prefix such as `registry.k8s.io/*`. */
  keep?: string[];
}

export interface ImageCollector {
  /** Removes the least recently used images until `isEnough` says so. It never rejects. */
  removeUnused(isEnough: () => Promise<boolean>): Promise<void>;
}

export const IMAGE_GC = serviceKey<ImageCollector>('image-gc');

/** Late enough for the sources to have said which pods there are. */
const FIRST_ROUND_MS = 10_000;
const RETRY_MS = 10_000;
const PERIOD_MS = 300_000;

type Policy = Required<Omit<ImageGcOptions, 'keep'>> & { isKept: (image: StoredImage) => boolean };

function policyOf(options: ImageGcOptions): Policy {
  const { highThresholdPercent = 85, lowThresholdPercent = 80, minimumAgeMs = 120_000, maximumAgeMs = 0 } = options;
  if (!(lowThresholdPercent >= 0 && lowThresholdPercent <= highThresholdPercent && highThresholdPercent <= 100)) {
    throw new PodwrightError(
      'invalid-config',
      `imageGCLowThresholdPercent (${lowThresholdPercent}) must not be above imageGCHighThresholdPercent (${highThresholdPercent}), and both must be from 0 to 100.`,
    );
  }
  if (maximumAgeMs !== 0 && !(maximumAgeMs > minimumAgeMs)) {
    throw new PodwrightError('invalid-config', 'imageMaximumGCAge must be longer than imageMinimumGCAge, or be 0s.');
  }
  return {
    highThresholdPercent,
    lowThresholdPercent,
    minimumAgeMs,
    maximumAgeMs,
    isKept: keepList(options.keep ?? []),
  };
}

function createCollector(
  host: PluginHost,
  store: ImageStore,
  policy: Policy,
): ImageCollector & { collect(): Promise<void> } {
  const { records } = store;
  let queue = Promise.resolve();

  /** Runs one collection at a time, on the images that may go. */
  function inTurn(work: (removable: StoredImage[]) => Promise<void>): Promise<void> {
    return (queue = queue.then(async () => {
      try {
        const unused = await store.listUnused();
        await work(unused.filter((image) => !policy.isKept(image) && records.ageMs(image.id) >= policy.minimumAgeMs));
      } catch (error) {
        warn('ImageGCFailed', `Image garbage collection failed: ${messageOf(error)}`);
      }
      await records.save();
    }));
  }

  function warn(reason: string, message: string): void {
    if (host.signal.aborted) return;
    host.log.warn(message);
    host.recordNodeEvent({ type: 'Warning', reason, message });
  }

  /** An image that cannot be removed does not keep the next from going. */
  async function remove(image: StoredImage, why: string): Promise<void> {
    host.signal.throwIfAborted();
    const name = image.names.at(-1) ?? image.id;
    try {
      if (await store.remove(image)) host.log.info(`Removed image ${name} ${why}`, { sizeBytes: image.sizeBytes });
    } catch (error) {
      warn('ImageGCFailed', `Cannot remove image ${name}: ${messageOf(error)}`);
    }
  }

  /** It measures after each, since images share layers and their sizes do not add up. */
  async function removeUntil(images: StoredImage[], isEnough: () => Promise<boolean>): Promise<void> {
    for (const image of images) {
      if (await isEnough()) return;
      await remove(image, 'to free disk space');
    }
  }

  /** How far the images' file system is above this percentage. Nothing if that is not known. */
  async function bytesAbove(percent: number): Promise<number | undefined> {
    const { imageFs } = (await host.find(STATS)?.fileSystems(host.signal)) ?? {};
    const { capacityBytes, availableBytes } = ifFresh(imageFs, host.clock.now(), MAX_AGE_MS) ?? {};
    if (!capacityBytes || availableBytes === undefined) return undefined;
    return capacityBytes - availableBytes - (capacityBytes * percent) / 100;
  }

  async function collect(removable: StoredImage[]): Promise<void> {
    const { highThresholdPercent: high, lowThresholdPercent: low, maximumAgeMs } = policy;
    const expired = removable.filter(({ id }) => maximumAgeMs > 0 && records.idleMs(id) > maximumAgeMs);
    for (const image of expired) await remove(image, 'after imageMaximumGCAge without use');

    if (high === 100 || ((await bytesAbove(high)) ?? -1) < 0) return;
    const rest = removable.filter((image) => !expired.includes(image));
    await removeUntil(rest, async () => ((await bytesAbove(low)) ?? 0) <= 0);
    const excess = (await bytesAbove(low)) ?? 0;
    if (excess <= 0) return;
    warn(
      'FreeDiskSpaceFailed',
      `The images' disk is ${formatBytes(Math.ceil(excess))} above ${low}% full, and no more images can be removed.`,
    );
  }

  return {
    collect: () => inTurn(collect),
    removeUnused: (isEnough) => inTurn((removable) => removeUntil(removable, isEnough)),
  };
}

/** Removes unused images when their disk fills, or when they are old. Throws `invalid-config` for a bad setting. */
export function imageGc(options: ImageGcOptions = {}): Plugin {
  const policy = policyOf(options);
  let store: ImageStore | undefined;
  let collector: ImageCollector | undefined;
  let rounds: Promise<void> | undefined;

  return {
    name: 'image-gc',
    wants: [STATS],
    provides: [provide(IMAGE_GC, () => ({ removeUnused: async (isEnough) => collector?.removeUnused(isEnough) }))],
    steps: [
      {
        prepare: ({ pod }) => store?.reserve(pod),
        // This is the one call that comes before each pull.
        async credentials(image) {
          await store?.beforePull(image);
          return [];
        },
        adjustContainer: ({ pod, container, image }) =>
          void (image && store?.reserveId(pod.metadata.uid, container.name, image.id)),
        release: (uid) => store?.release(uid),
      },
    ],
    observe(activity) {
      if (activity.type === 'runtime-call' && activity.pulledImageId) void store?.afterPull(activity.pulledImageId);
    },
    start(host) {
      const { capabilities, images } = host.runtime;
      if (!capabilities.imageRemoval || !images?.list || !images.remove) {
        return host.log.info('Image garbage collection is off: this runtime does not remove images.');
      }
      if (!host.find(STATS)) host.log.info('Images are not collected by disk use: that needs the stats plugin.');
      const { records } = (store = createImageStore(host, images as Required<Images>));
      const made = (collector = createCollector(host, store, policy));
      // Ages count from here. If the runtime is not up yet, they count from the first round.
      const listedAt = host.clock.now();
      images.list(host.signal).then(
        (stored) => records.sync(stored, listedAt),
        () => {},
      );
      const timing = { firstMs: FIRST_ROUND_MS, periodMs: PERIOD_MS, retryMs: RETRY_MS };
      rounds = repeat(host, { what: 'Image garbage collection', ...timing }, async () => void (await made.collect()));
    },
    async stop() {
      await rounds;
      await store?.records.save();
    },
  };
}
