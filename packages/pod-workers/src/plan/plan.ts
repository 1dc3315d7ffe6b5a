import { isLive, isUsable } from '../record/record';
import type { Action } from './action';
import { planRunning } from './running';
import type { Situation } from './situation';
import { planTermination } from './stopping';

/** Everything that should be under way for a pod now, at most one action to a slot. */
export function plan(situation: Situation): Action[] {
  const actions = situation.record.termination ? planTermination(situation) : planRunning(situation);
  const untilAge = Math.min(...actions.map((action) => (action.kind === 'wait' ? action.untilAge : Infinity)));
  return [
    ...actions.filter(({ kind }) => kind !== 'wait'),
    ...(untilAge === Infinity ? [] : [{ kind: 'wait', untilAge } as const]),
    ...planSweep(situation),
  ];
}

/** A container keeps its newest instance and, for its logs, the dead one before it. */
function planSweep({ record, observed, unconfirmed }: Situation): Action[] {
  if (unconfirmed || record.termination?.stopped) return [];
  const isKept = (id: string): boolean =>
    record.containers.some(({ current, previous }) => current?.id === id || (previous?.id === id && !isLive(previous)));
  const instances = observed.instances.filter(({ id }) => !isKept(id)).map(({ id }) => id);

  const isSpent = (id: string): boolean => {
    const inside = observed.instances.filter(({ sandboxId }) => sandboxId === id);
    return id !== record.sandbox?.id && (isUsable(record.sandbox) ? !inside.some(isLive) : inside.length === 0);
  };
  const sandboxes = observed.sandboxes.map(({ id }) => id).filter(isSpent);
  return instances.length + sandboxes.length > 0
    ? [{ kind: 'sweep', instances: instances.sort(), sandboxes: sandboxes.sort() }]
    : [];
}
