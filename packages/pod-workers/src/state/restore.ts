import type { Container, ContainerState, ContainerStatus, Pod, PodStatus } from '@podwright/contracts';
import {
  API_SOURCE,
  containerHash,
  containersOf,
  containerStatusesOf,
  FILE_SOURCE,
  hasEnded,
  instanceIdOf,
  isConditionTrue,
  probeSettings,
} from '@podwright/pod-model';
import { asInterrupted } from './absorb';
import {
  containerRecord,
  currentInstance,
  isLive,
  type ContainerRecord,
  type Failure,
  type InstanceRecord,
  type PodRecord,
  type SavedRecord,
} from './record';
import type { Moment } from './state';

/** Where a worker begins: from its checkpoint, from the status that any agent last published, from both or neither. */
export function restore(
  pod: Pod,
  checkpoint: SavedRecord | undefined,
  now: number,
): { record: PodRecord; age: number } {
  const published = pod.status ?? {};
  const startedAt = checkpoint?.startedAt ?? timeOf(published.startTime) ?? now;
  const { saved, ...kept }: SavedRecord = checkpoint ?? { startedAt, containers: [], saved: { age: 0, at: startedAt } };
  const age = saved.age + Math.max(0, now - saved.at);

  // The checkpoint is written first, so it is the newer, unless writing failed or another agent ran since.
  const changedAt = timeOf(published.conditions?.find(({ type }) => type === 'ContainersReady')?.lastTransitionTime);
  const publishedIsLater = changedAt !== undefined && changedAt + 1000 > saved.at;
  const statuses = containerStatusesOf(published);
  // During a resize the spec holds what was asked for, and only the status what is in force.
  const isResizing = ['PodResizePending', 'PodResizeInProgress'].some((type) => isConditionTrue(published, type));
  const containers = containersOf(pod).map(({ container }) => {
    const status = statuses.find(({ name }) => name === container.name);
    const fromStatus: ContainerRecord = {
      ...newContainer(container),
      ...(status && instancesOf(container, status, { age, now })),
      ...(isResizing && status?.resources && { resources: status.resources }),
    };
    const own = containerRecord(kept, container.name);
    return own ? reconcile(own, fromStatus, publishedIsLater) : fromStatus;
  });

  const record: PodRecord = { ...kept, containers, sandbox: kept.sandbox ?? sandboxOf(pod, startedAt) };
  const hasStopped = hasEnded(published) && !containers.some(({ current }) => isLive(current));
  if (!hasStopped || kept.termination?.stopped) return { record, age };
  const termination = { sinceAge: age, deadlineAge: age, failure: failureOf(published), stopped: true };
  return {
    record: { ...record, termination, sandbox: record.sandbox && { ...record.sandbox, state: 'stopped' } },
    age,
  };
}

/**
 * Whether a new agent removes what is left of a pod, so that it begins anew if its source lists it. That finishes a
 * removal that was under way. It also gives another try to a failed pod that no controller would replace.
 */
export function mustBeRemoved(source: string, pod: Pod, record: PodRecord): boolean {
  const { termination } = record;
  if (!termination) return false;
  const { failure, removing } = termination;
  if (removing) return true;
  if (source === API_SOURCE || pod.metadata.deletionTimestamp || hasEnded(pod.status)) return false;
  if (failure) return Boolean(failure.rejected || (failure.evicted && source === FILE_SOURCE));
  // Release 0.1.0 did not store `removing`. Nothing else stops a regular container without a failure or a deletion.
  return pod.spec.containers.some(({ name }) => currentInstance(record, name)?.stop?.cause.kind === 'termination');
}

/** Fills in what the first list of the runtime cannot tell. `before` is the record as it was before that list. */
export function adopt(
  record: PodRecord,
  pod: Pod,
  past: { before: PodRecord; hasCheckpoint: boolean },
  now: number,
): PodRecord {
  function adopted(instance: InstanceRecord): InstanceRecord {
    const known = currentInstance(past.before, instance.name);
    if (instance.exit) return known?.id === instance.id && known.exit ? instance : asInterrupted(instance);
    if (instance.state === 'created') return { ...instance, inherited: true };
    if (instance.state !== 'running' || instance.hooked || past.hasCheckpoint) return instance;
    // Running a hook or a startup probe a second time could kill a healthy container.
    const spec = containersOf(pod).find(({ container }) => container.name === instance.name)?.container;
    return { ...instance, hooked: true, started: now - (instance.startedAt ?? now) > startupBudgetMs(spec) };
  }
  const containers = record.containers.map((own) => ({ ...own, current: own.current && adopted(own.current) }));
  return { ...record, containers };
}

export const newContainer = ({ name, resources = {} }: Container): ContainerRecord => ({ name, resources });

export function failureOf(status: PodStatus): Failure | undefined {
  const { phase, reason, message = '', containerStatuses, conditions } = status;
  if (phase !== 'Failed' || !reason) return undefined;
  const isDisrupted = conditions?.some((condition) => condition.reason === 'TerminationByKubelet');
  return { reason, message, rejected: !containerStatuses, ...(isDisrupted && { disruptionTarget: true }) };
}

/** An instance that is older than this has passed its startup probe, or it would have been killed. */
function startupBudgetMs(container: Container | undefined): number {
  if (!container?.startupProbe) return 0;
  const { initialDelayMs, periodMs, timeoutMs, failureThreshold } = probeSettings(container.startupProbe);
  return initialDelayMs + Math.max(periodMs, timeoutMs) * (failureThreshold + 1);
}

function reconcile(own: ContainerRecord, published: ContainerRecord, publishedIsLater: boolean): ContainerRecord {
  if (!published.current) return own;
  if (!own.current || published.current.attempt > own.current.attempt)
    return { ...own, current: published.current, previous: published.previous };
  if (own.current.id !== published.current.id) return own;
  const { exit, exitedAtAge } = published.current;
  if (exit && !own.current.exit) return { ...own, current: { ...own.current, state: 'exited', exit, exitedAtAge } };
  const { hooked, started, ready } = own.current;
  const current = {
    ...own.current,
    hooked: hooked || published.current.started,
    started: started || published.current.started,
    ready: publishedIsLater ? published.current.ready : ready,
  };
  return { ...own, current };
}

function instancesOf(container: Container, status: ContainerStatus, { age, now }: Moment): Partial<ContainerRecord> {
  const toInstance = ({ running, terminated }: ContainerState = {}, attempt: number): InstanceRecord | undefined => {
    if (!running && !terminated) return undefined;
    const startedAt = timeOf((running ?? terminated)?.startedAt);
    const instance: InstanceRecord = {
      id: instanceIdOf((running ? status : terminated)?.containerID ?? ''),
      sandboxId: '',
      name: status.name,
      attempt,
      hash: containerHash(container),
      image: status.image,
      imageId: status.imageID,
      createdAt: startedAt ?? now,
      startedAt,
      state: running ? 'running' : 'exited',
      seenAtAge: 0,
      streak: status.state.waiting?.reason === 'CrashLoopBackOff' ? status.restartCount : 0,
    };
    if (!terminated) return { ...instance, hooked: true, started: status.started, ready: status.ready };
    const { exitCode: code, reason, message } = terminated;
    const finishedAt = timeOf(terminated.finishedAt) ?? now;
    return {
      ...instance,
      exit: { code, reason, message, finishedAt },
      exitedAtAge: age - Math.max(0, now - finishedAt),
    };
  };

  const { state, lastState, restartCount, containerID } = status;
  const current = toInstance(state, restartCount);
  if (current) return { current, previous: toInstance(lastState, restartCount - 1) };
  // A waiting container shows its newest instance as its last state, unless the next has been created.
  const isNewest = !containerID || lastState?.terminated?.containerID === containerID;
  return { current: toInstance(lastState, isNewest ? restartCount : Math.max(0, restartCount - 1)) };
}

function sandboxOf({ spec, status }: Pod, createdAt: number): PodRecord['sandbox'] {
  if (!containerStatusesOf(status).some(({ containerID }) => containerID)) return undefined;
  const ips = status?.podIPs?.map(({ ip }) => ip) ?? [];
  return {
    id: '',
    attempt: 0,
    state: 'stopped',
    createdAt,
    ips,
    hostNetwork: spec.hostNetwork ?? false,
    annotations: {},
  };
}

function timeOf(timestamp: string | null | undefined): number | undefined {
  return Date.parse(timestamp ?? '') || undefined;
}
