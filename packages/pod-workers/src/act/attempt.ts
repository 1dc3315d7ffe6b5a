import { hasCode, messageOf } from '@podwright/contracts';
import type { Action } from '../plan/action';
import { Setback, type ActContext } from './context';
import { changesRuntime, perform } from './perform';

/** A new pod is refused its token and Secrets until the API server's authorizer has seen it. That is no news. */
const QUIET_TRIES = 4;

/** Tries an action once, and tells of its failure. */
export async function attempt(context: ActContext, action: Action, earlierTries: number): Promise<void> {
  try {
    await perform(context, action);
    context.hold();
  } catch (error) {
    const isPassing = hasCode(
      error instanceof Setback ? error.cause : error,
      'permission-denied',
      'unavailable',
      'conflict',
    );
    if (!context.signal.aborted && !(isPassing && earlierTries < QUIET_TRIES)) tell(context, action, error);
  }
  if (changesRuntime(action)) await context.look();
}

function tell({ around, state, event, hold }: ActContext, action: Action, error: unknown): void {
  if (error instanceof Setback) {
    const { waiting, event: reason, prefix = '' } = error.told;
    const container = 'container' in action ? action.container : undefined;
    event({ type: 'Warning', reason, container, message: prefix + error.message });
    hold({ reason: waiting, message: waiting ? error.message : prefix + error.message });
  } else {
    const { namespace, name } = state.pod.metadata;
    around.log.warn('a step failed, and will be tried again', {
      pod: `${namespace}/${name}`,
      step: action.kind,
      error: messageOf(error),
    });
  }
}
