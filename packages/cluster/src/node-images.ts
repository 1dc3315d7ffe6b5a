import { isDeepStrictEqual } from 'node:util';
import { withDeadline, type NodeReport, type Plugin, type PluginHost, type StoredImage } from '@podwright/contracts';
import { createReconciler, type Reconciler } from '@podwright/kube-client';

export interface NodeImagesOptions {
  /** How many are reported, the largest first. Defaults to 50; -1 lifts the limit. */
  maxImages?: number;
}

const PERIOD_MS = 30_000;
const MAX_NAMES = 5;
/** A runtime that is down must not hold up the agent's start. */
const FIRST_LIST_TIMEOUT_MS = 1000;

/** Reports the runtime's images, so that the scheduler can prefer a node that has a pod's image already. */
export function nodeImages({ maxImages = 50 }: NodeImagesOptions = {}): Plugin {
  let reconciler: Reconciler | undefined;
  let reported: NodeReport['images'];

  async function report({ runtime, nodeReport, signal }: PluginHost): Promise<number> {
    const images = largestOf((await runtime.images?.list?.(signal)) ?? [], maxImages);
    if (!isDeepStrictEqual(images, reported)) nodeReport.set({ images });
    reported = images;
    return PERIOD_MS;
  }

  return {
    name: 'node-images',
    actsOn: ['nodeStatusMaxImages'],
    async start(host) {
      if (!host.runtime.images?.list || maxImages === 0) return;
      const lister = createReconciler(host, { describe: () => 'list the images', reconcile: () => report(host) });
      reconciler = lister;
      // Awaited, so that the Node's first status does not drop the images that it has.
      const deadline = { clock: host.clock, ms: FIRST_LIST_TIMEOUT_MS, what: 'Listing the images' };
      await withDeadline(deadline, () => lister.wake('images')).catch(() => {});
    },
    observe(activity) {
      if (activity.type === 'runtime-call' && activity.pulledImageId) void reconciler?.wake('images');
    },
  };
}

function largestOf(images: StoredImage[], limit: number): NodeReport['images'] {
  const digestsFirst = (a: string, b: string): number => Number(b.includes('@')) - Number(a.includes('@'));
  return images
    .filter(({ names }) => names.length > 0)
    .toSorted((a, b) => (b.sizeBytes ?? 0) - (a.sizeBytes ?? 0) || a.id.localeCompare(b.id))
    .slice(0, limit < 0 ? undefined : limit)
    .map(({ names, sizeBytes }) => ({
      names: names.toSorted().sort(digestsFirst).slice(0, MAX_NAMES),
      // The API server leaves a zero out.
      sizeBytes: sizeBytes || undefined,
    }));
}
