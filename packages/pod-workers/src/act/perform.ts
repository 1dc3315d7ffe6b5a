import { hasCode, messageOf, sleep } from '@podwright/contracts';
import { describePod } from '@podwright/pod-model';
import type { Action, ActionOf } from '../plan/action';
import type { Fact } from '../state/apply';
import { SyncError, type ActContext } from './context';
import { postStart, preStop } from './hooks';
import { cleanUp, createSandbox, prepare, release, removePod, stopSandboxes } from './pod';
import { resize } from './resize';
import { startContainer } from './start-container';
import { markForKill, stopContainer } from './stop-container';

/** A new pod is refused its token and Secrets until the API server's authorizer has seen it, which needs no warning. */
const QUIET_TRIES = 4;

const CHANGES_RUNTIME = new Set<Action['kind']>([
  'create-sandbox',
  'start',
  'stop',
  'stop-sandboxes',
  'clean-up',
  'remove',
]);

/** Whether the runtime must be listed again after this action, however it ended. */
export const changesRuntime = ({ kind }: Action): boolean => CHANGES_RUNTIME.has(kind);

/** Tries an action once, and resolves to the facts that came of it. A failure is reported, and gives none. */
export async function attempt(context: ActContext, action: Action, earlierTries: number): Promise<Fact[]> {
  try {
    const facts = await perform(context, action);
    context.setWaiting();
    return facts ?? [];
  } catch (error) {
    const cause = error instanceof SyncError ? error.cause : error;
    const isQuiet = earlierTries < QUIET_TRIES && hasCode(cause, 'permission-denied', 'unavailable', 'conflict');
    if (!context.signal.aborted && !isQuiet) reportFailure(context, action, error);
    return [];
  }
}

function perform(context: ActContext, action: Action): Promise<Fact[] | void> {
  switch (action.kind) {
    case 'prepare':
      return prepare(context, action);
    case 'create-sandbox':
      return createSandbox(context);
    case 'start':
      return startContainer(context, action);
    case 'post-start':
      return postStart(context, action);
    case 'back-off':
      return backOff(context, action);
    case 'resize':
      return resize(context, action);
    case 'mark-for-kill':
      return markForKill(context, action);
    case 'pre-stop':
      return preStop(context, action);
    case 'stop':
      return stopContainer(context, action);
    case 'stop-sandboxes':
      return stopSandboxes(context);
    case 'release':
      return release(context);
    case 'remove':
      return removePod(context);
    case 'clean-up':
      return cleanUp(context, action);
    case 'wait':
      return waitUntil(context, action.untilAge);
  }
}

function reportFailure({ deps, state, event, setWaiting }: ActContext, action: Action, error: unknown): void {
  if (error instanceof SyncError) {
    const { waiting, event: reason, prefix = '' } = error.shown;
    const container = 'container' in action ? action.container : undefined;
    event({ type: 'Warning', reason, container, message: prefix + error.message });
    setWaiting({ reason: waiting, message: waiting ? error.message : prefix + error.message });
  } else {
    const { namespace, name } = state().pod.metadata;
    deps.log.warn('a step failed, and will be tried again', {
      pod: `${namespace}/${name}`,
      step: action.kind,
      error: messageOf(error),
    });
  }
}

function backOff(context: ActContext, { container, untilAge }: ActionOf<'back-off'>): Promise<void> {
  const message = `Back-off restarting failed container ${container} in pod ${describePod(context.state().pod.metadata)}`;
  context.event({ type: 'Warning', reason: 'BackOff', container, message });
  return waitUntil(context, untilAge);
}

async function waitUntil({ deps, age, signal }: ActContext, untilAge: number): Promise<void> {
  // A timer may fire a moment early.
  while (age() < untilAge) await sleep(deps.clock, Math.ceil(untilAge - age()), signal);
}
