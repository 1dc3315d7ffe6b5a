import type { ContainerFacts, ContainerState, ContainerStatus, Instance, PodFacts } from '@podwright/contracts';
import { formatTimestamp, type PodContainer } from '@podwright/pod-model';

const LOST: ContainerState = {
  terminated: {
    exitCode: 137,
    reason: 'ContainerStatusUnknown',
    message: 'The container could not be located when the pod was terminated',
  },
};

export const isOver = ({ stage }: PodFacts): boolean => stage === 'stopped' || stage === 'finished';

export function containerStatus(
  subject: PodContainer,
  given: ContainerFacts | undefined,
  facts: PodFacts,
): ContainerStatus {
  const { container, role } = subject;
  const own = shownOf(given ?? { name: container.name });
  const { current } = own;
  const { state, lastState } = statesOf(subject, own, facts);
  const started = Boolean(state.running && own.started);
  const allocated = own.allocated ?? container.resources ?? {};
  return {
    name: container.name,
    state,
    lastState,
    ready: role === 'init' ? state.terminated?.exitCode === 0 : role !== 'ephemeral' && started && Boolean(own.ready),
    started,
    restartCount: current?.attempt ?? 0,
    image: current?.image ?? container.image ?? '',
    imageID: current?.imageId ?? '',
    containerID: current && containerId(current, facts),
    // The API server accepts a resize only for a node that reports these.
    ...(current && { resources: own.actuated ?? allocated, allocatedResources: allocated.requests }),
  };
}

/**
 * The API server refuses any status in which a completed init container is not terminated, and a sink may skip
 * versions. So when one runs again in a new sandbox, it shows its newest exit throughout.
 */
function shownOf(own: ContainerFacts): ContainerFacts {
  if (!own.hasCompleted) return own;
  const [current, previous] = [own.current, own.previous].filter((instance) => instance?.exit);
  return { ...own, current, previous, waiting: undefined };
}

function statesOf(
  { role, path }: PodContainer,
  { current, previous, waiting, hasCompleted }: ContainerFacts,
  facts: PodFacts,
): Pick<ContainerStatus, 'state' | 'lastState'> {
  const inits = facts.pod.spec.initContainers?.length ?? 0;
  const position = path[1] === 'initContainers' ? path[2] : inits;
  const lastState = terminated(previous, facts);

  if (current?.state === 'running') {
    return { state: { running: { startedAt: formatTimestamp(current.startedAt ?? current.createdAt) } }, lastState };
  }
  if (current?.exit && (!waiting || isOver(facts))) return { state: terminated(current, facts), lastState };
  // It ran, or the next would not have, but it was collected before this agent saw it.
  if (!current && role === 'init' && (hasCompleted || position < facts.initialized)) {
    return { state: { terminated: { exitCode: 0, reason: 'Completed' } }, lastState };
  }
  const wasDue = position < facts.initialized || (position === inits && facts.initialized === inits);
  if (isOver(facts) && (current || wasDue)) return { state: LOST, lastState };

  const reason = waiting?.reason ?? (inits > 0 ? 'PodInitializing' : 'ContainerCreating');
  return {
    state: { waiting: { reason, message: waiting?.message } },
    lastState: current?.exit ? terminated(current, facts) : lastState,
  };
}

function terminated(instance: Instance | undefined, facts: PodFacts): ContainerState {
  if (!instance?.exit) return {};
  const { code, reason, message, finishedAt } = instance.exit;
  return {
    terminated: {
      exitCode: code,
      reason: reason || (code === 0 ? 'Completed' : 'Error'),
      message: message || undefined,
      startedAt: instance.startedAt === undefined ? undefined : formatTimestamp(instance.startedAt),
      finishedAt: formatTimestamp(finishedAt),
      containerID: containerId(instance, facts),
    },
  };
}

const containerId = ({ id }: Instance, { runtimeName }: PodFacts): string | undefined =>
  id ? `${runtimeName}://${id}` : undefined;
