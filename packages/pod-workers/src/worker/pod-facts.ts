import type { ContainerFacts, PodFacts } from '@podwright/contracts';
import {
  containerHash,
  containersOf,
  describePod,
  formatDuration,
  shouldRestart,
  type PodContainer,
} from '@podwright/pod-model';
import { underWayFor, type Action, type PlanInput, type WaitingReason } from '../plan/action';
import { initializedCount, isDone } from '../plan/progress';
import { backoffDelay, containerRecord, currentInstance, restartsAgainst } from '../state/record';
import { changedResources, staleResources } from '../state/resources';

/** What the status manager is told. `planned` is the plan for `input`. */
export function podFactsOf(input: PlanInput, planned: Action[]): Omit<PodFacts, 'source' | 'runtimeName'> {
  const { desired, record, done } = input;
  const { termination } = record;
  const all = containersOf(desired);
  const lastCreated = all.findLastIndex(
    ({ container, role }) => role !== 'ephemeral' && currentInstance(record, container.name),
  );
  const withActions = new Set(planned.flatMap((action) => ('container' in action ? action.container : [])));
  const waitingOfPod = input.underWay.find(
    ({ action: { kind }, waiting }) => waiting && (kind === 'prepare' || kind === 'create-sandbox'),
  )?.waiting;
  return {
    pod: desired,
    stage: !termination ? 'active' : !termination.stopped ? 'terminating' : done.released ? 'finished' : 'stopped',
    startedAt: record.startedAt,
    sandbox: record.sandbox,
    initialized: initializedCount(input),
    failure: termination?.failure,
    awaitingRelease: input.underWay.find(({ action }) => action.kind === 'release')?.waiting?.message,
    resize: termination ? {} : resizeFactsOf(input),
    containers: all.map((subject, index): ContainerFacts => {
      const { name, resources: wanted } = subject.container;
      const own = containerRecord(record, name);
      const { current, previous, resources } = own ?? {};
      const waiting = withActions.has(name)
        ? ownWaitingReason(input, subject)
        : idleWaitingReason(input, subject, waitingOfPod);
      return {
        name,
        current,
        previous,
        started: current?.started,
        ready: current?.ready,
        waiting: waiting ?? (mustNotShowExit(input, subject) ? {} : undefined),
        allocated: changedResources(resources, wanted).length > 0 ? resources : undefined,
        actuated: own && staleResources(own),
        hasCompleted: hasCompleted(input, subject, index < lastCreated),
      };
    }),
  };
}

function resizeFactsOf({ record, resizeRefusal, underWay }: PlanInput): PodFacts['resize'] {
  const isInProgress = record.peakLimits !== undefined || record.containers.some(staleResources);
  const error = underWay.find(({ action }) => action.kind === 'resize')?.waiting?.message;
  return { pending: resizeRefusal, inProgress: isInProgress ? { error } : undefined };
}

/** An init container has completed if a later container was ever created, even if its own exit was never seen. */
function hasCompleted({ pod, record }: PlanInput, { container, role }: PodContainer, isLaterCreated: boolean): boolean {
  if (role !== 'init' || (container.restartPolicy ?? pod.spec.restartPolicy) === 'Always') return false;
  return containerRecord(record, container.name)?.succeeded || isLaterCreated;
}

/**
 * The API server lets a container leave `terminated` only if its exit code calls for a restart, and refuses the whole
 * status otherwise. So one that is restarted for why the agent stopped it goes straight to waiting.
 */
function mustNotShowExit(input: PlanInput, subject: PodContainer): boolean {
  const { pod, record } = input;
  const exit = currentInstance(record, subject.container.name)?.exit;
  return !!exit && !isDone(input, subject) && !shouldRestart(pod, subject, exit.code);
}

/** For a container that the plan has an action for. */
function ownWaitingReason(input: PlanInput, { container }: PodContainer): WaitingReason | undefined {
  const { name } = container;
  const { action, waiting } = underWayFor(input, name) ?? {};
  if (waiting && action?.kind === 'start') return waiting;
  // The back-off shows until the next instance is there, so that the end of the wait is not a status of its own.
  const current = currentInstance(input.record, name);
  const delayMs = current?.exit ? backoffDelay(restartsAgainst(current, containerHash(container)), input.backoff) : 0;
  if (delayMs === 0) return undefined;
  const message = `back-off ${formatDuration(delayMs)} restarting failed container=${name} pod=${describePod(input.pod.metadata)}`;
  return { reason: 'CrashLoopBackOff', message };
}

/** For any other. `ofPod` is why the pod's setup or sandbox is not there yet. */
function idleWaitingReason(input: PlanInput, subject: PodContainer, ofPod?: WaitingReason): WaitingReason | undefined {
  const { record } = input;
  const current = currentInstance(record, subject.container.name);
  const isFromOldSandbox = current !== undefined && current.sandboxId !== record.sandbox?.id;
  const isOver = subject.role === 'init' ? current?.exit && !isFromOldSandbox : isDone(input, subject);
  if (record.termination || isOver) return undefined;
  return ofPod ?? (isFromOldSandbox && subject.role !== 'init' ? {} : undefined);
}
