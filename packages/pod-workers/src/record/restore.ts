import type { Container, ContainerState, ContainerStatus, Pod, PodStatus } from '@podwright/contracts';
import {
  containerHash,
  containersOf,
  containerStatusesOf,
  hasEnded,
  instanceIdOf,
  isConditionTrue,
  probeSettings,
} from '@podwright/pod-model';
import type { Moment } from './absorb';
import {
  containerRecord,
  INTERRUPTED_START,
  isLive,
  runOf,
  type ContainerRecord,
  type PodRecord,
  type Run,
  type SavedRecord,
} from './record';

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

  // The checkpoint is written first, so it is the later word, unless writing failed or another agent ran since.
  const changedAt = timeOf(published.conditions?.find(({ type }) => type === 'ContainersReady')?.lastTransitionTime);
  const publishedIsLater = changedAt !== undefined && changedAt + 1000 > saved.at;
  const statuses = containerStatusesOf(published);
  const containers = containersOf(pod).map(({ container }) => {
    const status = statuses.find(({ name }) => name === container.name);
    const told = { ...newContainer(container), ...(status && runsOf(container, status, { age, now })) };
    // The spec then holds what was asked for, and only the status what was granted.
    if (isConditionTrue(published, 'PodResizePending')) told.resources = status?.resources ?? told.resources;
    const own = containerRecord(kept, container.name);
    return own ? reconcile(own, told, publishedIsLater) : told;
  });

  const record: PodRecord = { ...kept, containers, sandbox: kept.sandbox ?? sandboxOf(pod, startedAt) };
  if (hasEnded(published) && !record.termination?.stopped && !containers.some(({ current }) => isLive(current))) {
    record.termination = { sinceAge: age, deadlineAge: age, failure: failureOf(published), stopped: true };
    record.sandbox &&= { ...record.sandbox, state: 'stopped' };
  }
  return { record, age };
}

/** Fills in what the first look at the runtime cannot tell. `before` is the record as it was before that look. */
export function adopt(
  record: PodRecord,
  pod: Pod,
  past: { before: PodRecord; hasCheckpoint: boolean },
  now: number,
): void {
  for (const { container } of containersOf(pod)) {
    const run = runOf(record, container.name);
    const known = runOf(past.before, container.name);
    if (run?.exit?.reason === 'StartError' && !(known?.id === run.id && known.exit)) {
      run.stop = INTERRUPTED_START;
    } else if (run?.state === 'created') {
      run.inherited = true;
    } else if (run?.state === 'running' && !run.hooked && !past.hasCheckpoint) {
      // Running a hook or a startup probe a second time could kill a healthy container.
      run.hooked = true;
      run.started = now - (run.startedAt ?? now) > startupBudgetMs(container);
    }
  }
}

export const newContainer = ({ name, resources = {} }: Container): ContainerRecord => ({ name, resources });

export function failureOf(status: PodStatus): NonNullable<PodRecord['termination']>['failure'] {
  const { phase, reason, message = '', containerStatuses } = status;
  return phase === 'Failed' && reason ? { reason, message, rejected: !containerStatuses } : undefined;
}

/** An instance that is older than this has passed its startup probe, or it would have been killed. */
function startupBudgetMs({ startupProbe }: Container): number {
  if (!startupProbe) return 0;
  const { initialDelayMs, periodMs, timeoutMs, failureThreshold } = probeSettings(startupProbe);
  return initialDelayMs + Math.max(periodMs, timeoutMs) * (failureThreshold + 1);
}

function reconcile(own: ContainerRecord, told: ContainerRecord, toldIsLater: boolean): ContainerRecord {
  if (!told.current) return own;
  if (!own.current || told.current.attempt > own.current.attempt) return { ...told, resources: own.resources };
  if (own.current.id !== told.current.id) return own;
  const { exit, exitedAtAge } = told.current;
  if (exit && !own.current.exit) return { ...own, current: { ...own.current, state: 'exited', exit, exitedAtAge } };
  const { hooked, started, ready } = own.current;
  const current = {
    ...own.current,
    hooked: hooked || told.current.started,
    started: started || told.current.started,
    ready: toldIsLater ? told.current.ready : ready,
  };
  return { ...own, current };
}

function runsOf(container: Container, status: ContainerStatus, { age, now }: Moment): Partial<ContainerRecord> {
  const toRun = ({ running, terminated }: ContainerState = {}, attempt: number): Run | undefined => {
    if (!running && !terminated) return undefined;
    const startedAt = timeOf((running ?? terminated)?.startedAt);
    const run: Run = {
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
    if (!terminated) return { ...run, hooked: true, started: status.started, ready: status.ready };
    const { exitCode: code, reason, message } = terminated;
    const finishedAt = timeOf(terminated.finishedAt) ?? now;
    return { ...run, exit: { code, reason, message, finishedAt }, exitedAtAge: age - Math.max(0, now - finishedAt) };
  };

  const { state, lastState, restartCount, containerID } = status;
  const current = toRun(state, restartCount);
  if (current) return { current, previous: toRun(lastState, restartCount - 1) };
  // A waiting container shows its newest instance as its last state, unless the next has been created.
  const isNewest = !containerID || lastState?.terminated?.containerID === containerID;
  return { current: toRun(lastState, isNewest ? restartCount : Math.max(0, restartCount - 1)) };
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
