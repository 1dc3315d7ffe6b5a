import { containersOf, type PodContainer } from '@podwright/pod-model';
import { currentInstance, isLive, isUsable } from '../state/record';
import { underWayFor, type Action, type PlanInput } from './action';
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

/** Regular containers first start one after another, hooks included. One that is waiting lets the next go. */
function planContainers(input: PlanInput): Action[] {
  const initialized = initializedCount(input);
  let isEarlierStarting = false;
  return containersOf(input.pod).flatMap((subject) => {
    const { name } = subject.container;
    const isRegular = subject.role === 'regular';
    const current = currentInstance(input.record, name);
    const isQueued = isRegular && isEarlierStarting && !isReached(input, name);
    let actions: Action[] = [];
    if (current && isLive(current)) actions = planLive(input, subject, current);
    else if (!isQueued && isDue(input, subject, initialized)) actions = planStart(input, subject);

    const isStarting = actions.some(({ kind }) => kind === 'start' || kind === 'post-start');
    isEarlierStarting ||= isRegular && isStarting && !underWayFor(input, name)?.waiting;
    return actions;
  });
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
