import { hasCode, sleep } from '@podwright/contracts';
import { describePod } from '@podwright/pod-model';
import type { Action, ActionOf } from '../plan/action';
import { callSetup, failAs, Setback, type ActContext } from './context';
import { postStart, preStop } from './hooks';
import { createSandbox, removePod, stopSandboxes, sweep } from './sandbox';
import { startContainer } from './start-container';
import { condemn, stopContainer } from './stop-container';

const CHANGES_RUNTIME = new Set<Action['kind']>([
  'create-sandbox',
  'start',
  'stop',
  'stop-sandboxes',
  'sweep',
  'remove',
]);

/** Whether the runtime must be looked at again after this action, however it ended. */
export const changesRuntime = ({ kind }: Action): boolean => CHANGES_RUNTIME.has(kind);

export async function perform(context: ActContext, action: Action): Promise<void> {
  const { pod, done } = context.state;
  switch (action.kind) {
    case 'prepare':
      await callSetup(context, 'preparing the pod', (setup, signal) => setup.prepare(pod, signal)).catch(failToPrepare);
      done.prepared = action.revision;
      return;
    case 'create-sandbox':
      return createSandbox(context);
    case 'start':
      return startContainer(context, action);
    case 'post-start':
      return postStart(context, action);
    case 'back-off':
      return backOff(context, action);
    case 'condemn':
      return condemn(context, action);
    case 'pre-stop':
      return preStop(context, action);
    case 'stop':
      return stopContainer(context, action);
    case 'stop-sandboxes':
      await context.save();
      await stopSandboxes(context).catch(failAs({ event: 'FailedKillPod' }));
      done.sandboxesStopped = true;
      return;
    case 'release':
      await callSetup(context, 'releasing the pod', (setup, signal) => setup.release(pod.metadata.uid, signal));
      done.released = true;
      return;
    case 'remove':
      await removePod(context);
      done.removed = true;
      return;
    case 'sweep':
      return sweep(context, action);
    case 'wait':
      return waitUntil(context, action.untilAge);
  }
}

function failToPrepare(error: unknown): never {
  const unsupported = { waiting: 'UnsupportedField', event: 'UnsupportedField' };
  throw new Setback(hasCode(error, 'unsupported') ? unsupported : { event: 'FailedMount' }, error);
}

function backOff(context: ActContext, { container, untilAge }: ActionOf<'back-off'>): Promise<void> {
  const message = `Back-off restarting failed container ${container} in pod ${describePod(context.state.pod.metadata)}`;
  context.event({ type: 'Warning', reason: 'BackOff', container, message });
  return waitUntil(context, untilAge);
}

async function waitUntil({ around, age, signal }: ActContext, untilAge: number): Promise<void> {
  // A timer may fire a moment early.
  while (age() < untilAge) await sleep(around.clock, Math.ceil(untilAge - age()), signal);
}
