import type { StopCause } from '@podwright/contracts';
import { containersOf, type PodContainer } from '@podwright/pod-model';
import { isLive, isUsable, runOf } from '../record/record';
import type { Action } from './action';
import { planPostStart, planStart, planStop } from './container';
import type { Situation } from './situation';

/** SIGTERM always comes first, and gets this long even when the grace period is spent. */
export const LEAST_GRACE_MS = 2000;

/** The one way that a pod ends: containers, then the sandbox, then its volumes, and the rest once it is dismissed. */
export function planTermination(situation: Situation): Action[] {
  const { record, observed, done, dismissed } = situation;
  if (!record.termination?.stopped && !isQuiet(situation)) return planDrain(situation);
  if (!isStopped(situation)) return [{ kind: 'stop-sandboxes' }];
  if (!done.released) return [{ kind: 'release' }];
  const isGone = done.removed && observed.sandboxes.length + observed.instances.length === 0;
  return dismissed && !isGone ? [{ kind: 'remove' }] : [];
}

/** An agent that began during the drain has not prepared the pod, and does so only if a sidecar must be restarted. */
function planDrain(situation: Situation): Action[] {
  const { record, done, revision } = situation;
  const actions = planStopAll(situation, { kind: 'termination' });
  const needsPreparing =
    done.prepared === undefined &&
    containersOf(situation.pod).some((subject, index, all) => {
      const hasDied = runOf(record, subject.container.name)?.exit !== undefined;
      return hasDied && isNeeded(situation, subject, all.slice(index + 1));
    });
  return needsPreparing ? [{ kind: 'prepare', revision }, ...actions] : actions;
}

export function isStopped(situation: Situation): boolean {
  const { observed, done, underWay } = situation;
  const isCreating = underWay.some(({ action }) => action.kind === 'create-sandbox');
  const isAllDown = !observed.sandboxes.some(({ state }) => state === 'ready') && !observed.instances.some(isLive);
  return Boolean(done.sandboxesStopped) && isAllDown && !isCreating && isQuiet(situation);
}

function isQuiet(situation: Situation): boolean {
  return !situation.record.containers.some(({ name }) => mayRun(situation, name));
}

function mayRun({ record, underWay }: Situation, name: string): boolean {
  const isStarting = underWay.some(({ action }) => action.kind === 'start' && action.container === name);
  return isStarting || isLive(runOf(record, name));
}

function isNeeded(situation: Situation, { role }: PodContainer, later: PodContainer[]): boolean {
  return role === 'sidecar' && later.some(({ container }) => mayRun(situation, container.name));
}

/** Hooks run together, but a sidecar is signalled only when all that were declared after it have exited. */
export function planStopAll(situation: Situation, cause: StopCause): Action[] {
  const { record, age } = situation;
  const all = containersOf(situation.pod);
  return all.flatMap((subject, index): Action[] => {
    const { name } = subject.container;
    const run = runOf(record, name);
    const mustStay = isNeeded(situation, subject, all.slice(index + 1));
    const drain = mustStay && age < (record.termination?.deadlineAge ?? -Infinity) ? record.termination : undefined;
    const wait: Action[] = drain ? [{ kind: 'wait', untilAge: drain.deadlineAge }] : [];

    if (!run || !isLive(run)) {
      const isRestarted = drain && run && isUsable(record.sandbox) && run.sandboxId === record.sandbox?.id;
      return isRestarted ? [...wait, ...planStart(situation, subject)] : [];
    }
    // One that was already being stopped for a fault of its own does not wait.
    if (run.stop) return planStop(situation, subject, run, !mustStay || !isWholePod(run.stop.cause));
    // A sidecar that was restarted to see the drain through is left alone, hook and all, until its turn.
    if (drain && run.seenAtAge > drain.sinceAge) return [...wait, ...planPostStart(subject, run)];
    return [{ kind: 'condemn', container: name, id: run.id, cause }];
  });
}

export const isWholePod = ({ kind }: StopCause): boolean => kind === 'termination' || kind === 'sandbox-changed';
