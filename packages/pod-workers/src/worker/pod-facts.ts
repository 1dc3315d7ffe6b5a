import type { ContainerFacts, PodFacts } from '@podwright/contracts';
import {
  containerHash,
  containersOf,
  describePod,
  formatDuration,
  shouldRestart,
  type PodContainer,
} from '@podwright/pod-model';
import type { Action, PlanInput, WaitingReason } from '../plan/action';
import { initializedCount, isDone } from '../plan/progress';
import { backoffDelay, containerRecord, currentInstance, restartsAgainst } from '../state/record';
import { changedResources, staleResources } from '../state/resources';

/** What the status manager is told. `planned` is the plan for `input`. */
export function podFactsOf(input: PlanInput, planned: Action[]): Omit<PodFacts, 'source' | 'runtimeName'> {
  const { desired, record, done } = input;
  const { termination } = record;
  return {
    pod: desired,
    stage: !termination ? 'active' : !termination.stopped ? 'terminating' : done.released ? 'finished' : 'stopped',
    startedAt: record.startedAt,
    sandbox: record.sandbox,
    initialized: initializedCount(input),
    failure: termination?.failure,
    awaitingRelease: input.underWay.find(({ action }) => action.kind === 'release')?.waiting?.message,
    resize: termination ? {} : resizeFactsOf(input),
    containers: containersOf(desired).map((subject): ContainerFacts => {
      const { name, resources: wanted } = subject.container;
      const own = containerRecord(record, name);
      const { current, previous, resources } = own ?? {};
      return {
        name,
        current,
        previous,
        started: current?.started,
        ready: current?.ready,
        waiting: waitingReasonOf(input, subject, planned) ?? (mustNotShowExit(input, subject) ? {} : undefined),
        allocated: changedResources(resources, wanted).length > 0 ? resources : undefined,
        actuated: own && staleResources(own),
        hasCompleted: hasCompleted(input, subject),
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
function hasCompleted({ pod, record }: PlanInput, { container, role, path }: PodContainer): boolean {
  if (role !== 'init' || (container.restartPolicy ?? pod.spec.restartPolicy) === 'Always') return false;
  const later = [...(pod.spec.initContainers?.slice(path[2] + 1) ?? []), ...pod.spec.containers];
  return containerRecord(record, container.name)?.succeeded || later.some(({ name }) => currentInstance(record, name));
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

function waitingReasonOf(input: PlanInput, subject: PodContainer, planned: Action[]): WaitingReason | undefined {
  const { pod, record, underWay, backoff } = input;
  const { name } = subject.container;
  const own = planned.some((action) => 'container' in action && action.container === name);
  const current = currentInstance(record, name);
  const waitingAmong = (wanted: (action: Action) => boolean): WaitingReason | undefined =>
    underWay.find(({ action, waiting }) => waiting && wanted(action))?.waiting;
  if (own) {
    const failing = waitingAmong((action) => action.kind === 'start' && action.container === name);
    // The back-off shows until the next instance is there, so that the end of the wait is not a status of its own.
    const delayMs = current?.exit
      ? backoffDelay(restartsAgainst(current, containerHash(subject.container)), backoff)
      : 0;
    const message = `back-off ${formatDuration(delayMs)} restarting failed container=${name} pod=${describePod(pod.metadata)}`;
    return failing ?? (delayMs > 0 ? { reason: 'CrashLoopBackOff', message } : undefined);
  }

  const isFromOldSandbox = current !== undefined && current.sandboxId !== record.sandbox?.id;
  const isOver = subject.role === 'init' ? current?.exit && !isFromOldSandbox : isDone(input, subject);
  if (record.termination || isOver) return undefined;
  const ofPod = waitingAmong(({ kind }) => kind === 'prepare' || kind === 'create-sandbox');
  return ofPod ?? (isFromOldSandbox && subject.role !== 'init' ? {} : undefined);
}
