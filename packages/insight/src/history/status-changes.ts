import type { ContainerStatus, PodStatus, PodView, TerminatedState, Timestamp } from '@podwright/contracts';
import { containersOf, containerStatusesOf, hasEnded, isConditionTrue, type PodContainer } from '@podwright/pod-model';
import { backOffOf, describeExit, excerpt, withDetail } from './phrases';
import type { NewEntry } from './timeline';

/** What happened between two versions of a pod. With no earlier one, what the status tells of its past. */
export function statusChanges(before: PodView | undefined, view: PodView, now: number): NewEntry[] {
  // The moment of seeing is finer than a status's whole seconds, unless the thing happened well before.
  const timeOf = (stamp: Timestamp | undefined): number => {
    const at = Date.parse(stamp ?? '');
    return now - at > 2000 ? at : now;
  };
  const byName = (status?: PodStatus): Map<string, ContainerStatus> =>
    new Map(containerStatusesOf(status).map((each) => [each.name, each]));
  const [earlier, statuses] = [byName(before?.pod.status), byName(view.pod.status)];
  const ofContainers = containersOf(view.pod).flatMap((member) => {
    const status = statuses.get(member.container.name);
    return status ? containerChanges(member, earlier.get(status.name), status, timeOf) : [];
  });
  const arrived = ofPod(`arrived from source "${view.source}"`, timeOf(view.pod.status.startTime));
  const changes = [...(before ? [] : [arrived]), ...ofContainers, ...podChanges(before, view, timeOf)];
  return changes.sort((a, b) => a.at - b.at);
}

type TimeOf = (stamp?: Timestamp) => number;

function ofPod(text: string, at: number, warning: boolean = false): NewEntry {
  return { at, kind: 'pod', text, warning };
}

function podChanges(before: PodView | undefined, { pod, stage }: PodView, timeOf: TimeOf): NewEntry[] {
  const { status } = pod;
  const was = before?.pod.status;
  const since = (type: string): number => timeOf(status.conditions?.find((c) => c.type === type)?.lastTransitionTime);
  const changes: NewEntry[] = [];
  if (
    pod.spec.initContainers?.length &&
    isConditionTrue(status, 'Initialized') &&
    !isConditionTrue(was, 'Initialized')
  ) {
    changes.push(ofPod('initialized', since('Initialized')));
  }
  if (stage === 'terminating' && before?.stage !== stage && !hasEnded(status))
    changes.push(ofPod('terminating', timeOf()));
  const ready = isConditionTrue(status, 'Ready');
  if (ready !== isConditionTrue(was, 'Ready')) {
    const text = ready ? 'Ready' : withDetail('not Ready', status.conditions?.find((c) => c.type === 'Ready')?.message);
    changes.push({
      at: since('Ready'),
      kind: 'readiness',
      text,
      warning: !ready && stage === 'active' && !hasEnded(status),
    });
  }
  if (status.message && status.message !== was?.message && !hasEnded(status)) {
    changes.push(ofPod(excerpt(status.message), timeOf(), true));
  }
  if (hasEnded(status) && !hasEnded(was)) {
    changes.push(ofPod(withDetail(`${status.phase}`, status.message), timeOf(), status.phase === 'Failed'));
  }
  return changes;
}

function containerChanges(
  { container, role }: PodContainer,
  before: ContainerStatus | undefined,
  status: ContainerStatus,
  timeOf: TimeOf,
): NewEntry[] {
  const changes: NewEntry[] = [];
  const add = (kind: NewEntry['kind'], text: string, at: number, warning: boolean = false): number =>
    changes.push({ at, kind, container: container.name, text, warning });
  const exitsOf = (of?: ContainerStatus): TerminatedState[] =>
    [of?.lastState.terminated, of?.state.terminated].filter((exit) => exit !== undefined);
  const started = role === 'regular' ? 'started' : `${role === 'sidecar' ? role : `${role} container`} started`;
  const wasRunning = (id?: string): boolean => before?.state.running !== undefined && before.containerID === id;

  for (const exit of exitsOf(status)) {
    if (exitsOf(before).some(({ containerID }) => containerID === exit.containerID)) continue;
    // An instance may come and go between two versions.
    if (exit.startedAt && !wasRunning(exit.containerID)) add('start', started, timeOf(exit.startedAt));
    add('exit', describeExit(exit, container.resources?.limits?.memory), timeOf(exit.finishedAt), exit.exitCode !== 0);
  }
  const { running, waiting } = status.state;
  if (running && !wasRunning(status.containerID)) {
    const restart = status.restartCount > 0 ? ` (restart ${status.restartCount})` : '';
    add('start', started + restart, timeOf(running.startedAt));
  }
  if (container.startupProbe && status.started && before && !before.started) {
    add('probe', 'startup probe passed', timeOf());
  }
  if (waiting?.reason === 'CrashLoopBackOff' && waiting.message !== before?.state.waiting?.message) {
    add('back-off', `waits ${backOffOf(waiting.message) ?? 'a while'} before its next restart`, timeOf(), true);
  }
  return changes;
}
