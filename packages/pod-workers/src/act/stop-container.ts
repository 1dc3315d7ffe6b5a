import { withDeadline, type StopCause } from '@podwright/contracts';
import { DEFAULT_GRACE_SECONDS, shouldRestart } from '@podwright/pod-model';
import type { ActionOf } from '../plan/action';
import { isWholePod, LEAST_GRACE_MS } from '../plan/stopping';
import { isLive, runOf } from '../record/record';
import { callSetup, failAs, subjectOf, type ActContext } from './context';
import { containerConfig } from './start-container';

/** How long a stop waits for sinks to learn that the pod is no longer ready. */
const WITHDRAWAL_WAIT_MS = 2000;

export async function condemn(context: ActContext, { container, id, cause }: ActionOf<'condemn'>): Promise<void> {
  const { around, state, signal } = context;
  if (!isWholePod(cause)) {
    // A probe also fails because its container has just exited, and that exit must keep its own meaning.
    await context.look();
    const isInDoubt = state.unconfirmed !== undefined || state.done.prepared === undefined;
    if (isInDoubt && !(await canRebuild(context, container))) {
      around.log.warn('a container is spared: it could not be made again now', { container, id });
      state.verdicts.delete(id);
      return;
    }
  }
  signal.throwIfAborted();
  const run = runOf(state.record, container);
  if (run?.id !== id || !isLive(run)) return;

  const graceSeconds = cause.graceSeconds ?? state.pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  run.stop = { cause, deadlineAge: state.record.termination?.deadlineAge ?? context.age() + graceSeconds * 1000 };
  context.event({ type: 'Normal', reason: 'Killing', container, message: killingMessage(context, container, cause) });
  around.observe({ type: 'stop', pod: state.pod.metadata, container, instanceId: id, cause });
}

export async function stopContainer(context: ActContext, { id, deadlineAge }: ActionOf<'stop'>): Promise<void> {
  const { around, signal } = context;
  await readyToStop(context);
  const graceMs = Math.max(Math.round(deadlineAge - context.age()), LEAST_GRACE_MS);
  await around.runtime.stopContainer(id, { graceMs, signal }).catch(failAs({ event: 'FailedKillPod' }));
}

/** The next agent must know why an instance exited, and a Service should stop sending before the first of them does. */
export async function readyToStop({ around, state, signal, save }: ActContext): Promise<void> {
  const wait = { clock: around.clock, ms: WITHDRAWAL_WAIT_MS, signal, what: 'withdrawing readiness' };
  await Promise.all([
    save(),
    withDeadline(wait, () => around.status.withdrawal(state.pod.metadata.uid)).catch(() => {}),
  ]);
  signal.throwIfAborted();
}

async function canRebuild(context: ActContext, name: string): Promise<boolean> {
  const { around, state, signal } = context;
  const { container } = subjectOf(context, name);
  try {
    if (state.done.prepared === undefined) return false;
    const { images } = around.runtime;
    const image = await images?.find(container.image ?? '', signal);
    if (images && !image) return false;
    if (images && container.imagePullPolicy === 'Always') {
      await callSetup(context, 'finding credentials', (setup, inner) =>
        setup.pullCredentials(state.pod, container.image ?? '', inner),
      );
    }
    await containerConfig(context, container, (runOf(state.record, name)?.attempt ?? 0) + 1, image);
    return true;
  } catch {
    signal.throwIfAborted();
    return false;
  }
}

function killingMessage(context: ActContext, name: string, cause: StopCause): string {
  const subject = subjectOf(context, name);
  const say = (what: string): string => {
    if (subject.role === 'sidecar') return `Init container ${name} ${what}`;
    return `Container ${name} ${what}${shouldRestart(context.state.pod, subject, 137, cause) ? ', will be restarted' : ''}`;
  };
  switch (cause.kind) {
    case 'liveness-probe':
      return say('failed liveness probe');
    case 'startup-probe':
      return say('failed startup probe');
    case 'spec-changed':
      return say('definition changed');
    case 'post-start-hook':
      return 'FailedPostStartHook';
    case 'requested':
      return `Stopping container ${name}: ${cause.message}`;
    default:
      return `Stopping container ${name}`;
  }
}
