import { withDeadline, type PluginHost, type Pod } from '@podwright/contracts';
import { priorityOf } from '../victims';

/** The pods of this priority and above, up to the next group's. The lowest group takes those below it too. */
export interface PriorityGroup {
  priority: number;
  graceSeconds: number;
}

const EVICTION = {
  reason: 'Terminated',
  message: 'Pod was terminated in response to imminent node shutdown.',
  disruptionTarget: true,
};

/** After the last grace period: for the pods that were killed at its end, and then for their statuses. */
const KILL_WAIT_MS = 5000;
const FLUSH_WAIT_MS = 5000;

/** The longest that `stopPods` takes. */
export const totalMsOf = (groups: PriorityGroup[]): number =>
  groups.reduce((total, { graceSeconds }) => total + graceSeconds * 1000, KILL_WAIT_MS + FLUSH_WAIT_MS);

/** Stops the pods a group at a time, the lowest priority first, and delivers their statuses. An abort spares the rest. */
export async function stopPods(host: PluginHost, groups: PriorityGroup[], signal: AbortSignal): Promise<void> {
  const { clock, log } = host;
  const ascending = groups.toSorted((a, b) => a.priority - b.priority);
  const indexOf = (pod: Pod): number => ascending.findLastIndex(({ priority }) => priority <= priorityOf(pod));
  const stops = new Map<string, Promise<void>>();

  async function waitFor(what: string, ms: number, work: () => Promise<unknown>): Promise<void> {
    await withDeadline({ clock, ms, signal, what }, work).catch(() => {
      if (!signal.aborted) log.warn(`The shutdown goes on without waiting longer for ${what}`);
    });
  }

  for (const [index, { priority, graceSeconds }] of ascending.entries()) {
    if (signal.aborted) return;
    // One that was being admitted during its own group's turn goes with the next.
    const pods = host.pods
      .list()
      .filter(({ pod, stage }) => stage !== 'finished' && !stops.has(pod.metadata.uid) && indexOf(pod) <= index);
    if (pods.length === 0) continue;
    const endsAt = clock.monotonic() + graceSeconds * 1000;
    const stopped = pods.map(({ pod: { metadata } }) => {
      const stop = host.evictPod(metadata.uid, { ...EVICTION, graceSeconds });
      stops.set(metadata.uid, stop);
      return stop;
    });
    await waitFor(`the pods of priority ${priority}`, graceSeconds * 1000, () => Promise.all(stopped));
    // The API server may be a pod of the next group.
    const leftMs = Math.min(FLUSH_WAIT_MS, endsAt - clock.monotonic());
    if (leftMs > 0 && index < ascending.length - 1) await waitFor('their statuses', leftMs, () => host.flushStatuses());
  }
  await waitFor('the last pods', KILL_WAIT_MS, () => Promise.all(stops.values()));
  await waitFor('the final statuses', FLUSH_WAIT_MS, () => host.flushStatuses());
}
