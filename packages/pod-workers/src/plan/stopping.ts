import type { StopCause } from '@podwright/contracts';
import { containersOf, type PodContainer } from '@podwright/pod-model';
import { currentInstance, isLive, isUsable } from '../state/record';
import type { Action, PlanInput } from './action';
import { planPostStart, planStart, planStop } from './container';

/** The one way that a pod ends: containers, then the sandbox, then its volumes, and the rest if it is to be removed. */
export function planTermination(input: PlanInput): Action[] {
  const { record, observed, done } = input;
  if (!record.termination?.stopped && !nothingMayRun(input)) return planDrain(input);
  if (!isStopped(input)) return [{ kind: 'stop-sandboxes' }];
  if (!done.released) return [{ kind: 'release' }];
  const isGone = done.removed && observed.sandboxes.length + observed.instances.length === 0;
  return record.termination?.removing && !isGone ? [{ kind: 'remove' }] : [];
}

/** An agent that began during the drain has not prepared the pod, and does so only if a sidecar must be restarted. */
function planDrain(input: PlanInput): Action[] {
  const { record, done, revision } = input;
  const actions = planStopAll(input, { kind: 'termination' });
  const needsPreparing =
    done.prepared === undefined &&
    containersOf(input.pod).some((subject, index, all) => {
      const hasDied = currentInstance(record, subject.container.name)?.exit !== undefined;
      return hasDied && isNeeded(input, subject, all.slice(index + 1));
    });
  return needsPreparing ? [{ kind: 'prepare', revision }, ...actions] : actions;
}

export function isStopped(input: PlanInput): boolean {
  const { observed, done, underWay } = input;
  const isCreating = underWay.some(({ action }) => action.kind === 'create-sandbox');
  const isAllDown = !observed.sandboxes.some(({ state }) => state === 'ready') && !observed.instances.some(isLive);
  return Boolean(done.sandboxesStopped) && isAllDown && !isCreating && nothingMayRun(input);
}

function nothingMayRun(input: PlanInput): boolean {
  return !input.record.containers.some(({ name }) => mayRun(input, name));
}

function mayRun({ record, underWay }: PlanInput, name: string): boolean {
  const isStarting = underWay.some(({ action }) => action.kind === 'start' && action.container === name);
  return isStarting || isLive(currentInstance(record, name));
}

function isNeeded(input: PlanInput, { role }: PodContainer, later: PodContainer[]): boolean {
  return role === 'sidecar' && later.some(({ container }) => mayRun(input, container.name));
}

/** Hooks run together, but a sidecar is signalled only when all that were declared after it have exited. */
export function planStopAll(input: PlanInput, cause: StopCause): Action[] {
  const { record, age } = input;
  const all = containersOf(input.pod);
  return all.flatMap((subject, index): Action[] => {
    const { name } = subject.container;
    const current = currentInstance(record, name);
    const mustStay = isNeeded(input, subject, all.slice(index + 1));
    const drain = mustStay && age < (record.termination?.deadlineAge ?? -Infinity) ? record.termination : undefined;
    const wait: Action[] = drain ? [{ kind: 'wait', untilAge: drain.deadlineAge }] : [];

    if (!current || !isLive(current)) {
      const isRestarted = drain && current && isUsable(record.sandbox) && current.sandboxId === record.sandbox?.id;
      return isRestarted ? [...wait, ...planStart(input, subject)] : [];
    }
    // One that was already being stopped for a fault of its own does not wait.
    if (current.stop) return planStop(input, subject, current, !mustStay || !isWholePod(current.stop.cause));
    // A sidecar that was restarted during the drain is left alone, hook and all, until its turn.
    if (drain && current.seenAtAge > drain.sinceAge) return [...wait, ...planPostStart(subject, current)];
    return [{ kind: 'mark-for-kill', container: name, id: current.id, cause }];
  });
}

export const isWholePod = ({ kind }: StopCause): boolean => kind === 'termination' || kind === 'sandbox-changed';
