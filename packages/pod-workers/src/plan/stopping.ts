import type { StopCause } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { currentInstance, isLive, isUsable } from '../state/record';
import { underWayFor, type Action, type PlanInput } from './action';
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
    done.prepared === undefined && [...neededSidecars(input)].some((name) => currentInstance(record, name)?.exit);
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

function mayRun(input: PlanInput, name: string): boolean {
  return underWayFor(input, name)?.action.kind === 'start' || isLive(currentInstance(input.record, name));
}

/** The names of those that were declared before a container which may still run. */
function neededSidecars(input: PlanInput): Set<string> {
  const all = containersOf(input.pod);
  const last = all.findLastIndex(({ container }) => mayRun(input, container.name));
  return new Set(
    all.flatMap(({ container, role }, index) => (role === 'sidecar' && index < last ? container.name : [])),
  );
}

/** Hooks run together, but a sidecar is signalled only when all that were declared after it have exited. */
export function planStopAll(input: PlanInput, cause: StopCause): Action[] {
  const { record, age } = input;
  const needed = neededSidecars(input);
  return containersOf(input.pod).flatMap((subject): Action[] => {
    const { name } = subject.container;
    const current = currentInstance(record, name);
    const mustStay = needed.has(name);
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
