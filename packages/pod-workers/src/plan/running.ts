import { containersOf, type PodContainer } from '@podwright/pod-model';
import { isLive, isUsable, runOf } from '../record/record';
import { slotOf, type Action } from './action';
import { planLive, planStart } from './container';
import { activeDeadlineAge } from './ending';
import { initializedCount, isDone, isReached } from './progress';
import type { Situation } from './situation';
import { planStopAll } from './stopping';

export function planRunning(situation: Situation): Action[] {
  const { done, revision, unconfirmed } = situation;
  const needsPreparing = done.prepared !== revision && unconfirmed?.size !== 0;
  return [
    { kind: 'wait', untilAge: activeDeadlineAge(situation) },
    ...(needsPreparing ? [{ kind: 'prepare', revision } as const] : []),
    ...(planSandbox(situation) ?? planContainers(situation)),
  ];
}

/** Nothing if the sandbox is in order. */
function planSandbox(situation: Situation): Action[] | undefined {
  const { record, done, unconfirmed } = situation;
  const home = isUsable(record.sandbox) ? record.sandbox?.id : undefined;
  const hasHomeless = record.containers.some(({ current }) => isLive(current) && current?.sandboxId !== home);
  if (home && !hasHomeless) return undefined;
  if (unconfirmed) return [];
  if (hasHomeless) return planStopAll(situation, { kind: 'sandbox-changed' });
  return done.prepared === undefined ? [] : [{ kind: 'create-sandbox' }];
}

function planContainers(situation: Situation): Action[] {
  const initialized = initializedCount(situation);
  const actions: Action[] = [];
  for (const subject of containersOf(situation.pod)) {
    const run = runOf(situation.record, subject.container.name);
    if (run && isLive(run)) actions.push(...planLive(situation, subject, run));
    else if (isDue(situation, subject, initialized) && !isQueued(situation, subject, actions)) {
      actions.push(...planStart(situation, subject));
    }
  }
  return actions;
}

/** Regular containers first start one after another, hooks included. One that is held up lets the next go. */
function isQueued(situation: Situation, { container, role }: PodContainer, earlier: Action[]): boolean {
  if (role !== 'regular' || isReached(situation, container.name)) return false;
  const isRegular = (name: string): boolean => situation.pod.spec.containers.some((other) => other.name === name);
  const isHeldUp = (planned: Action): boolean =>
    situation.underWay.some(({ action, holdup }) => holdup && slotOf(action) === slotOf(planned));
  return earlier.some(
    (action) =>
      (action.kind === 'start' || action.kind === 'post-start') && isRegular(action.container) && !isHeldUp(action),
  );
}

function isDue(situation: Situation, subject: PodContainer, initialized: number): boolean {
  const position = subject.path[2];
  switch (subject.role) {
    case 'init':
      return position === initialized;
    case 'sidecar':
      return position <= initialized;
    case 'regular':
      return initialized === (situation.pod.spec.initContainers?.length ?? 0) && !isDone(situation, subject);
    case 'ephemeral':
      return !isDone(situation, subject);
  }
}
