import { isLive, isUsable } from '../state/record';
import type { Action, PlanInput } from './action';
import { planRunning } from './running';
import { planTermination } from './stopping';

/** Everything that should be under way for a pod now, at most one action to a slot. */
export function plan(input: PlanInput): Action[] {
  const actions = input.record.termination ? planTermination(input) : planRunning(input);
  const untilAge = Math.min(...actions.map((action) => (action.kind === 'wait' ? action.untilAge : Infinity)));
  return [
    ...actions.filter(({ kind }) => kind !== 'wait'),
    ...(untilAge === Infinity ? [] : [{ kind: 'wait', untilAge } as const]),
    ...planCleanUp(input),
  ];
}

/** A container keeps its newest instance and, for its logs, the dead one before it. */
function planCleanUp({ record, observed, unconfirmed }: PlanInput): Action[] {
  if (unconfirmed || record.termination?.stopped) return [];
  const kept = new Set(
    record.containers.flatMap(({ current, previous }) => [current?.id, isLive(previous) ? undefined : previous?.id]),
  );
  const instances = observed.instances.map(({ id }) => id).filter((id) => !kept.has(id));

  const isUnused = (id: string): boolean => {
    const inside = observed.instances.filter(({ sandboxId }) => sandboxId === id);
    return id !== record.sandbox?.id && (isUsable(record.sandbox) ? !inside.some(isLive) : inside.length === 0);
  };
  const sandboxes = observed.sandboxes.map(({ id }) => id).filter(isUnused);
  return instances.length + sandboxes.length > 0
    ? [{ kind: 'clean-up', instances: instances.sort(), sandboxes: sandboxes.sort() }]
    : [];
}
