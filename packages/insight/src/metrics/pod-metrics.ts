import type { ContainerStatus, PluginHost, PodView } from '@podwright/contracts';
import { containersOf, containerStatusesOf, type Role } from '@podwright/pod-model';
import { FAMILIES } from './families';
import { createHistogram, formatFamily, observe, type Series } from './text-format';

interface Seen {
  /** On the monotonic clock. Absent once the pod has run, or if it was running when first seen. */
  pendingSince?: number;
  /** How many instances of each container have started. */
  starts: Map<string, number>;
}

const CONTAINER_TYPES: Record<Role, string> = {
  regular: 'container',
  init: 'init_container',
  sidecar: 'init_container',
  ephemeral: 'ephemeral_container',
};

/** Follows the agent's pods, and returns what formats their metrics. */
export function followPodMetrics({ pods, clock, node }: PluginHost): () => string {
  const seen = new Map<string, Seen>();
  const started = new Map<string, number>();
  const startSeconds = createHistogram(FAMILIES.podStartSeconds);

  function changed({ pod }: PodView): void {
    const pending = pod.status.phase === 'Pending';
    const starts = new Map(containerStatusesOf(pod.status).map((status) => [status.name, startsOf(status)]));
    // What an adopted pod did before it was first seen is not this agent's work.
    const before = seen.get(pod.metadata.uid) ?? { starts, pendingSince: clock.monotonic() };
    if (!pending && seen.has(pod.metadata.uid) && before.pendingSince !== undefined && pod.status.phase !== 'Failed') {
      observe(startSeconds, (clock.monotonic() - before.pendingSince) / 1000);
    }
    for (const { container, role } of containersOf(pod)) {
      const more = (starts.get(container.name) ?? 0) - (before.starts.get(container.name) ?? 0);
      if (more > 0) started.set(CONTAINER_TYPES[role], (started.get(CONTAINER_TYPES[role]) ?? 0) + more);
    }
    seen.set(pod.metadata.uid, { starts, pendingSince: pending ? before.pendingSince : undefined });
  }

  pods.follow({ changed, removed: ({ pod }) => seen.delete(pod.metadata.uid) });

  return () => {
    const views = pods.list();
    const statuses = views.flatMap(({ pod }) => containerStatusesOf(pod.status)).filter(startsOf);
    const running = statuses.filter(({ state }) => state.running).length;
    const starts = [...started].map(([type, count]): Series => [{ container_type: type }, count]);
    return [
      formatFamily(FAMILIES.nodeName, [[{ node: node.name }, 1]]),
      formatFamily(FAMILIES.runningPods, [[{}, views.filter(({ sandbox }) => sandbox?.state === 'ready').length]]),
      formatFamily(FAMILIES.runningContainers, [
        [{ container_state: 'running' }, running],
        [{ container_state: 'exited' }, statuses.length - running],
      ]),
      formatFamily(FAMILIES.desiredPods, byOrigin(views)),
      formatFamily(FAMILIES.activePods, byOrigin(views.filter(({ stage }) => stage !== 'finished'))),
      formatFamily(FAMILIES.startedContainers, starts),
      formatFamily(FAMILIES.podStartSeconds, [[{}, startSeconds]]),
    ].join('');
  };
}

function startsOf({ state, lastState, restartCount }: ContainerStatus): number {
  return (state.running ?? state.terminated ?? lastState.terminated) ? restartCount + 1 : 0;
}

function byOrigin(views: PodView[]): Series[] {
  const fromApi = views.filter(({ source }) => source === 'api').length;
  return [
    [{ static: '' }, fromApi],
    [{ static: 'true' }, views.length - fromApi],
  ];
}
