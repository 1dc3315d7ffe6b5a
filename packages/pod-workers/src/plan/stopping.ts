import type { StopCause } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { isLive, isUsable, runOf } from '../record/record';
import type { Action } from './action';
import { planPostStart, planStart, planStop } from './container';
import type { Situation } from './situation';

/** The one way that a pod ends: containers, then the sandbox, then its volumes, and the rest once it is dismissed. */
export function planTermination(situation: Situation): Action[] {
  const { record, observed, done, dismissed } = situation;
  if (!record.termination?.stopped && !isQuiet(situation)) return planStopAll(situation, { kind: 'termination' });
  if (!isStopped(situation)) return [{ kind: 'stop-sandboxes' }];
  if (!done.released) return [{ kind: 'release' }];
  const isGone = done.removed && observed.sandboxes.length + observed.instances.length === 0;
  return dismissed && !isGone ? [{ kind: 'remove' }] : [];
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

/** Hooks run together, but a sidecar is signalled only when all that were declared after it have exited. */
export function planStopAll(situation: Situation, cause: StopCause): Action[] {
  const { record, age } = situation;
  const all = containersOf(situation.pod);
  return all.flatMap((subject, index): Action[] => {
    const { name } = subject.container;
    const run = runOf(record, name);
    const isNeeded =
      subject.role === 'sidecar' && all.slice(index + 1).some(({ container }) => mayRun(situation, container.name));
    const drain = isNeeded && age < (record.termination?.deadlineAge ?? -Infinity) ? record.termination : undefined;
    const wait: Action[] = drain ? [{ kind: 'wait', untilAge: drain.deadlineAge }] : [];

    if (!run || !isLive(run)) {
      const isRestarted = drain && run && isUsable(record.sandbox) && run.sandboxId === record.sandbox?.id;
      return isRestarted ? [...wait, ...planStart(situation, subject)] : [];
    }
    // One that was already being stopped for a fault of its own does not wait.
    if (run.stop) return planStop(situation, subject, run, !isNeeded || !isWholePod(run.stop.cause));
    // A sidecar that was restarted to see the drain through is left alone, hook and all, until its turn.
    if (drain && run.seenAtAge > drain.sinceAge) return [...wait, ...planPostStart(subject, run)];
    return [{ kind: 'condemn', container: name, id: run.id, cause }];
  });
}

export const isWholePod = ({ kind }: StopCause): boolean => kind === 'termination' || kind === 'sandbox-changed';
