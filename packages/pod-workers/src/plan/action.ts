import type { ContainerFacts, StopCause } from '@podwright/contracts';
import { indexBy } from '../state/index-by';
import type { WorkerState } from '../state/state';

/** What should be under way. A plan names an action for as long as it is wanted, and it is cancelled once it is not. */
export type Action =
  | { kind: 'prepare'; revision: number }
  | { kind: 'create-sandbox' }
  | { kind: 'start'; container: string; attempt: number; sandboxId: string; hash: string }
  | { kind: 'post-start'; container: string; id: string }
  | { kind: 'back-off'; container: string; untilAge: number }
  /** Records why an instance is to be stopped. The two that follow are planned from that record. */
  | { kind: 'mark-for-kill'; container: string; id: string; cause: StopCause }
  | { kind: 'pre-stop'; container: string; id: string }
  | { kind: 'stop'; container: string; id: string; deadlineAge: number }
  /** One step of a resize that the node has granted. `ids` are the running instances that get their new resources. */
  | { kind: 'resize'; step: 'grow-cgroup' | 'update-containers' | 'shrink-cgroup'; revision: number; ids?: string[] }
  | { kind: 'stop-sandboxes' }
  | { kind: 'release' }
  | { kind: 'remove' }
  /** Removes the instances and sandboxes that the pod no longer needs. */
  | { kind: 'clean-up'; instances: string[]; sandboxes: string[] }
  /** Plans again at a deadline. */
  | { kind: 'wait'; untilAge: number };

export type ActionOf<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

/** Why an action has not finished yet, as a waiting container shows it. */
export type WaitingReason = NonNullable<ContainerFacts['waiting']>;

export interface PlanInput extends WorkerState {
  readonly age: number;
  /** Actions that have begun and whose effect `observed` may not show yet, and those that keep failing. */
  readonly underWay: readonly UnderWay[];
}

interface UnderWay {
  action: Action;
  waiting?: WaitingReason;
}

const inSlot = indexBy<UnderWay>(({ action }) => slotOf(action));

/** What is under way for one container. */
export const underWayFor = ({ underWay }: PlanInput, name: string): UnderWay | undefined =>
  inSlot(underWay, containerSlot(name))[0];

const containerSlot = (name: string): string => `container ${name}`;

/** Actions with the same slot never overlap. */
export function slotOf(action: Action): string {
  if ('container' in action) return containerSlot(action.container);
  if (action.kind === 'create-sandbox' || action.kind === 'stop-sandboxes') return 'sandbox';
  return action.kind === 'clean-up' || action.kind === 'resize' || action.kind === 'wait' ? action.kind : 'setup';
}
