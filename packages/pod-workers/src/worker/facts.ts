import { isDeepStrictEqual } from 'node:util';
import type { ContainerFacts, Pod, PodFacts } from '@podwright/contracts';
import {
  containerHash,
  containersOf,
  describePod,
  formatDuration,
  shouldRestart,
  type PodContainer,
} from '@podwright/pod-model';
import type { Action } from '../plan/action';
import { initializedCount, isDone } from '../plan/progress';
import type { Holdup, Situation } from '../plan/situation';
import { backoffDelay, restartsAgainst } from '../record/backoff';
import { containerRecord, runOf } from '../record/record';

/** What the status manager is told. `asked` is the pod as its source has it, and `planned` is the plan for it. */
export function factsOf(situation: Situation, asked: Pod, planned: Action[]): Omit<PodFacts, 'source' | 'runtimeName'> {
  const { record, done } = situation;
  const { termination } = record;
  return {
    pod: asked,
    stage: !termination ? 'active' : !termination.stopped ? 'terminating' : done.released ? 'finished' : 'stopped',
    startedAt: record.startedAt,
    sandbox: record.sandbox,
    initialized: initializedCount(situation),
    failure: termination?.failure,
    containers: containersOf(asked).map((subject): ContainerFacts => {
      const { name, resources: wanted = {} } = subject.container;
      const { current, previous, resources } = containerRecord(record, name) ?? {};
      return {
        name,
        current,
        previous,
        started: current?.started,
        ready: current?.ready,
        waiting: holdupOf(situation, subject, planned) ?? (mustNotShowExit(situation, subject) ? {} : undefined),
        allocated: isDeepStrictEqual(resources, wanted) ? undefined : resources,
      };
    }),
  };
}

/**
 * The API server lets a container leave `terminated` only if its exit code calls for a restart, and refuses the whole
 * status otherwise. So one that is restarted for why the agent stopped it goes straight to waiting.
 */
function mustNotShowExit(situation: Situation, subject: PodContainer): boolean {
  const { pod, record } = situation;
  const exit = runOf(record, subject.container.name)?.exit;
  return !!exit && !isDone(situation, subject) && !shouldRestart(pod, subject, exit.code);
}

function holdupOf(situation: Situation, subject: PodContainer, planned: Action[]): Holdup | undefined {
  const { pod, record, underWay, backoff } = situation;
  const { name } = subject.container;
  const own = planned.some((action) => 'container' in action && action.container === name);
  const run = runOf(record, name);
  const holdupAmong = (wanted: (action: Action) => boolean): Holdup | undefined =>
    underWay.find(({ action, holdup }) => holdup && wanted(action))?.holdup;
  if (own) {
    const failing = holdupAmong((action) => action.kind === 'start' && action.container === name);
    // The back-off shows until the next instance is there, so that the end of the wait is not a status of its own.
    const delayMs = run?.exit ? backoffDelay(restartsAgainst(run, containerHash(subject.container)), backoff) : 0;
    const message = `back-off ${formatDuration(delayMs)} restarting failed container=${name} pod=${describePod(pod.metadata)}`;
    return failing ?? (delayMs > 0 ? { reason: 'CrashLoopBackOff', message } : undefined);
  }

  const isFromOldSandbox = run !== undefined && run.sandboxId !== record.sandbox?.id;
  const isOver = subject.role === 'init' ? run?.exit && !isFromOldSandbox : isDone(situation, subject);
  if (record.termination || isOver) return undefined;
  const ofPod = holdupAmong(({ kind }) => kind === 'prepare' || kind === 'create-sandbox');
  return ofPod ?? (isFromOldSandbox && subject.role !== 'init' ? {} : undefined);
}
