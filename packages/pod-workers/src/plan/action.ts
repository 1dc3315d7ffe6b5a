import type { StopCause } from '@podwright/contracts';

/** What should be under way. A plan names an action for as long as it is wanted, and it is cancelled once it is not. */
export type Action =
  | { kind: 'prepare'; revision: number }
  | { kind: 'create-sandbox' }
  | { kind: 'start'; container: string; attempt: number; sandboxId: string; hash: string }
  | { kind: 'post-start'; container: string; id: string }
  | { kind: 'back-off'; container: string; untilAge: number }
  /** Records why an instance is to be stopped. The two that follow are planned from that record. */
  | { kind: 'condemn'; container: string; id: string; cause: StopCause }
  | { kind: 'pre-stop'; container: string; id: string }
  | { kind: 'stop'; container: string; id: string; deadlineAge: number }
  | { kind: 'stop-sandboxes' }
  | { kind: 'release' }
  | { kind: 'remove' }
  /** Clears away what the pod has no more use for. */
  | { kind: 'sweep'; instances: string[]; sandboxes: string[] }
  /** Plans again at a deadline. */
  | { kind: 'wait'; untilAge: number };

export type ActionOf<Kind extends Action['kind']> = Extract<Action, { kind: Kind }>;

/** Actions with the same slot never overlap. */
export function slotOf(action: Action): string {
  if ('container' in action) return `container ${action.container}`;
  if (action.kind === 'create-sandbox' || action.kind === 'stop-sandboxes') return 'sandbox';
  return action.kind === 'sweep' || action.kind === 'wait' ? action.kind : 'setup';
}
