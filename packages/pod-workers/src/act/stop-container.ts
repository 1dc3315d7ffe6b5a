import { withDeadline, type StopCause } from '@podwright/contracts';
import { containerHash, shouldRestart } from '@podwright/pod-model';
import type { ActionOf } from '../plan/action';
import { isWholePod } from '../plan/stopping';
import type { Fact } from '../state/apply';
import { currentInstance, isLive } from '../state/record';
import { MIN_GRACE_MS } from '../state/state';
import { failAs, podContainer, type ActContext } from './context';
import { pullCredentials } from './pull-image';
import { containerConfig } from './start-container';

/** How long a stop waits for sinks to learn that the pod is no longer ready. */
const WITHDRAWAL_WAIT_MS = 2000;

export async function markForKill(context: ActContext, action: ActionOf<'mark-for-kill'>): Promise<Fact[]> {
  const { deps, state, signal } = context;
  const { container, id, cause } = action;
  if (!isWholePod(cause)) {
    // A probe also fails because its container has just exited, and that exit must not be blamed on the probe.
    await context.relist();
    const isInDoubt = state().unconfirmed !== undefined || state().done.prepared === undefined;
    if (isInDoubt && !(await canRebuild(context, container))) {
      deps.log.warn('a container is spared: it could not be made again now', { container, id });
      return [{ kind: 'spared', id }];
    }
  }
  signal.throwIfAborted();
  const instance = currentInstance(state().record, container);
  if (instance?.id !== id || !isLive(instance)) return [];

  context.event({ type: 'Normal', reason: 'Killing', container, message: killingMessage(context, container, cause) });
  deps.observe({ type: 'stop', pod: state().pod.metadata, container, instanceId: id, cause });
  return [{ kind: 'marked-for-kill', id, cause }];
}

export async function stopContainer(context: ActContext, { id, deadlineAge }: ActionOf<'stop'>): Promise<void> {
  const { deps, signal } = context;
  await readyToStop(context);
  const graceMs = Math.max(Math.round(deadlineAge - context.age()), MIN_GRACE_MS);
  await deps.runtime.stopContainer(id, { graceMs, signal }).catch(failAs({ event: 'FailedKillPod' }));
}

/** The next agent must know why an instance exited, and a Service should stop sending before the first of them does. */
export async function readyToStop({ deps, state, signal, save }: ActContext): Promise<void> {
  const wait = { clock: deps.clock, ms: WITHDRAWAL_WAIT_MS, signal, what: 'withdrawing readiness' };
  await Promise.all([
    save(),
    withDeadline(wait, () => deps.status.withdrawal(state().pod.metadata.uid)).catch(() => {}),
  ]);
  signal.throwIfAborted();
}

async function canRebuild(context: ActContext, name: string): Promise<boolean> {
  const { deps, state, signal } = context;
  const { container } = podContainer(context, name);
  try {
    if (state().done.prepared === undefined) return false;
    const { images } = deps.runtime;
    const image = await images?.find(container.image ?? '', signal);
    if (images && !image) return false;
    if (images && container.imagePullPolicy === 'Always') await pullCredentials(context, container.image ?? '');
    await containerConfig(context, name, (currentInstance(state().record, name)?.attempt ?? 0) + 1, image);
    return true;
  } catch {
    signal.throwIfAborted();
    return false;
  }
}

function killingMessage(context: ActContext, name: string, cause: StopCause): string {
  const subject = podContainer(context, name);
  const describe = (what: string): string => {
    if (subject.role === 'sidecar') return `Init container ${name} ${what}`;
    return `Container ${name} ${what}${shouldRestart(context.state().pod, subject, 137, cause) ? ', will be restarted' : ''}`;
  };
  switch (cause.kind) {
    case 'liveness-probe':
      return describe('failed liveness probe');
    case 'startup-probe':
      return describe('failed startup probe');
    case 'spec-changed':
      return currentInstance(context.state().record, name)?.hash === containerHash(subject.container)
        ? `Container ${name} resize requires restart`
        : describe('definition changed');
    case 'post-start-hook':
      return 'FailedPostStartHook';
    case 'requested':
      return `Stopping container ${name}: ${cause.message}`;
    default:
      return `Stopping container ${name}`;
  }
}
