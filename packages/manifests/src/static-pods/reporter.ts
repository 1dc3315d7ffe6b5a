import { withDeadline, type PluginHost, type Pod, type PodFeed } from '@podwright/contracts';
import { FILE_SOURCE, SOURCE_ANNOTATION } from '@podwright/pod-model';
import type { DesiredPods } from './file-tracker';
import { nameOf } from './static-pod';

const LIST_MS = 10_000;

/**
 * Gives a function that tells the agent what should run. A complete list makes orphans of all other static pods, so the
 * first one is put off for as long as a file that cannot be read may stand for a pod that is running.
 */
export function createReporter(
  feed: PodFeed,
  host: PluginHost,
  restored: Pod[],
): (desired: DesiredPods) => Promise<void> {
  const { clock, signal, runtime } = host;
  let fed: Pod[] | undefined;
  let isComplete = false;

  /** As after a kubelet, or with the checkpoint lost. */
  async function runsUnknownPods(pods: Pod[]): Promise<boolean> {
    const known = new Set([...pods, ...restored].map(({ metadata }) => nameOf(metadata)));
    const listing = withDeadline({ clock, ms: LIST_MS, signal, what: 'listing pods' }, (inner) =>
      runtime.list({ signal: inner }),
    );
    const observed = await listing.catch(() => undefined);
    return (
      observed?.some(
        ({ pod, sandboxes }) =>
          !known.has(nameOf(pod)) &&
          sandboxes.some(
            ({ state, annotations }) => state === 'ready' && annotations[SOURCE_ANNOTATION] === FILE_SOURCE,
          ),
      ) ?? true
    );
  }

  return async ({ pods, nextChangeInMs, hasUnknownFile }) => {
    // A file that changed while no agent ran is still settling. Its old pod should not be revived in the meantime.
    if (!fed && nextChangeInMs < Infinity) return;
    const isPartial = !isComplete && hasUnknownFile && (await runsUnknownPods(pods));
    const changed = fed?.length !== pods.length || pods.some((pod, index) => pod !== fed?.[index]);
    if (signal.aborted) return;
    if (!isPartial && (changed || !isComplete)) feed.replace(pods);
    else if (changed) {
      const uids = new Set(pods.map(({ metadata }) => metadata.uid));
      for (const pod of fed ?? restored) if (!uids.has(pod.metadata.uid)) feed.remove(pod);
      for (const pod of pods) feed.put(pod);
    }
    fed = pods;
    isComplete = !isPartial;
  };
}
