import { containersOf, type PodContainer } from '@podwright/pod-model';
import { currentInstance, isLive, isUsable } from '../state/record';
import { slotOf, type Action, type PlanInput } from './action';
import { planLive, planStart } from './container';
import { activeDeadlineAge, initializedCount, isDone, isReached } from './progress';
import { planResize } from './resize';
import { planStopAll } from './stopping';

export function planRunning(input: PlanInput): Action[] {
  const { done, revision, unconfirmed } = input;
  const needsPreparing = done.prepared !== revision && unconfirmed?.size !== 0;
  return [
    { kind: 'wait', untilAge: activeDeadlineAge(input) },
    ...(needsPreparing ? [{ kind: 'prepare', revision } as const] : []),
    ...(planSandbox(input) ?? planContainers(input)),
    ...planResize(input),
  ];
}

/** Gives no plan if the sandbox is usable and all that runs is in it. */
function planSandbox(input: PlanInput): Action[] | undefined {
  const { record, done, unconfirmed } = input;
  const usableId = isUsable(record.sandbox) ? record.sandbox?.id : undefined;
  const runsElsewhere = record.containers.some(({ current }) => isLive(current) && current?.sandboxId !== usableId);
  if (usableId && !runsElsewhere) return undefined;
  if (unconfirmed) return [];
  if (runsElsewhere) return planStopAll(input, { kind: 'sandbox-changed' });
  return done.prepared === undefined ? [] : [{ kind: 'create-sandbox' }];
}

function planContainers(input: PlanInput): Action[] {
  const initialized = initializedCount(input);
  const actions: Action[] = [];
  for (const subject of containersOf(input.pod)) {
    const current = currentInstance(input.record, subject.container.name);
    if (current && isLive(current)) actions.push(...planLive(input, subject, current));
    else if (isDue(input, subject, initialized) && !isQueued(input, subject, actions)) {
      actions.push(...planStart(input, subject));
    }
  }
  return actions;
}

/** Regular containers first start one after another, hooks included. One that is waiting lets the next go. */
function isQueued(input: PlanInput, { container, role }: PodContainer, earlier: Action[]): boolean {
  if (role !== 'regular' || isReached(input, container.name)) return false;
  const isRegular = (name: string): boolean => input.pod.spec.containers.some((other) => other.name === name);
  const isWaiting = (planned: Action): boolean =>
    input.underWay.some(({ action, waiting }) => waiting && slotOf(action) === slotOf(planned));
  return earlier.some(
    (action) =>
      (action.kind === 'start' || action.kind === 'post-start') && isRegular(action.container) && !isWaiting(action),
  );
}

function isDue(input: PlanInput, subject: PodContainer, initialized: number): boolean {
  const position = subject.path[2];
  switch (subject.role) {
    case 'init':
      return position === initialized;
    case 'sidecar':
      return position <= initialized;
    case 'regular':
      return initialized === (input.pod.spec.initContainers?.length ?? 0) && !isDone(input, subject);
    case 'ephemeral':
      return !isDone(input, subject);
  }
}
