import { hasEnded } from '@podwright/pod-model';
import { isLive, isUsable, runOf, type Termination } from '../record/record';
import { failureOf } from '../record/restore';
import { inRole, isDone } from './progress';
import type { Situation } from './situation';

const DEADLINE_EXCEEDED = {
  reason: 'DeadlineExceeded',
  message: 'Pod was active on the node longer than the specified deadline',
};

export function activeDeadlineAge({ pod }: Situation): number {
  return (pod.spec.activeDeadlineSeconds ?? Infinity) * 1000;
}

/** Whether the pod's life is over though nobody has deleted it, and with what failure. */
export function endingOf(situation: Situation): Pick<Termination, 'failure'> | undefined {
  const { pod, record, age } = situation;
  if (pod.status && hasEnded(pod.status)) return { failure: failureOf(pod.status) };

  const completed = inRole(situation, 'regular').every((subject) => isDone(situation, subject));
  const initFailed = inRole(situation, 'init').some(
    (subject) => isDone(situation, subject) && runOf(record, subject.container.name)?.exit?.code !== 0,
  );
  if (completed || initFailed || isStranded(situation)) return {};
  return age >= activeDeadlineAge(situation) ? { failure: DEADLINE_EXCEEDED } : undefined;
}

/** A new sandbox would run the init containers again, which a `Never` pod must not do unless a container asks for it. */
function isStranded(situation: Situation): boolean {
  const { pod, record } = situation;
  if (pod.spec.restartPolicy !== 'Never' || isUsable(record.sandbox)) return false;
  const runs = record.containers.flatMap(({ current }) => current ?? []);
  const asksToRestart = inRole(situation, 'regular').some(
    (subject) => runOf(record, subject.container.name)?.exit && !isDone(situation, subject),
  );
  return runs.length > 0 && !runs.some(isLive) && !asksToRestart;
}
