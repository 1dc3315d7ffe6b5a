// The actions on a pod as a whole: its setup and its sandboxes.
import { hasCode, type Instance } from '@podwright/contracts';
import { DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import type { ActionOf } from '../plan/action';
import type { Fact } from '../state/apply';
import { isLive } from '../state/record';
import { withPeakLimits } from '../state/resources';
import type { Observed } from '../state/state';
import { callSetup, failAs, sandboxConfig, SETUP_TIMEOUT_MS, SyncError, type ActContext } from './context';

export async function prepare(context: ActContext, { revision }: ActionOf<'prepare'>): Promise<Fact[]> {
  const { pod, record, done } = context.state();
  let isPreparing = true;
  const reportWaiting = (message: string): void => {
    if (isPreparing) context.setWaiting({ message });
    cancelNotice();
  };
  const cancelNotice = context.deps.clock.after(SETUP_TIMEOUT_MS, () =>
    reportWaiting(`Preparing the pod has taken more than ${SETUP_TIMEOUT_MS / 1000} s`),
  );
  // A pod may wait for a volume or a device for any length of time. But once it runs, restarts need their turn too.
  const timeoutMs = done.prepared === undefined ? Infinity : SETUP_TIMEOUT_MS;
  try {
    await callSetup(
      context,
      'preparing the pod',
      (setup, signal) => setup.prepare(withPeakLimits(pod, record), signal, reportWaiting),
      timeoutMs,
    );
    return [{ kind: 'prepared', revision }];
  } catch (error) {
    const unsupported = { waiting: 'UnsupportedField', event: 'UnsupportedField' };
    throw new SyncError(hasCode(error, 'unsupported') ? unsupported : { event: 'FailedMount' }, error);
  } finally {
    isPreparing = false;
    cancelNotice();
  }
}

export async function createSandbox(context: ActContext): Promise<void> {
  const { record, observed } = context.state();
  const last = record.sandbox;
  if (record.containers.some(({ current }) => current && current.sandboxId === last?.id)) {
    const message = 'Pod sandbox changed, it will be killed and re-created.';
    context.event({ type: 'Normal', reason: 'SandboxChanged', message });
  }
  const attempt = Math.max(last?.attempt ?? -1, ...observed.sandboxes.map((sandbox) => sandbox.attempt)) + 1;
  try {
    // The old ones may still hold the pod's host ports.
    await stopEverything(context);
    await context.deps.runtime.createSandbox(await sandboxConfig(context, attempt), context.signal);
  } catch (error) {
    throw new SyncError({ event: 'FailedCreatePodSandBox', prefix: 'Failed to create pod sandbox: ' }, error);
  }
}

export async function stopSandboxes(context: ActContext): Promise<Fact[]> {
  await context.save();
  await stopEverything(context).catch(failAs({ event: 'FailedKillPod' }));
  return [{ kind: 'sandboxes-stopped' }];
}

export async function release(context: ActContext): Promise<Fact[]> {
  const { uid } = context.state().pod.metadata;
  await callSetup(context, 'releasing the pod', (setup, signal) => setup.release(uid, signal)).catch(
    failAs({ event: 'FailedReleasePod', prefix: 'Failed to release the pod: ' }),
  );
  return [{ kind: 'released' }];
}

export async function cleanUp(context: ActContext, { instances, sandboxes }: ActionOf<'clean-up'>): Promise<void> {
  const { deps, signal } = context;
  const { runtime } = deps;
  // What is removed from the runtime is afterwards only in the record.
  await context.save();
  const { pod, observed } = context.state();
  const graceMs = (pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * 1000;
  const unused = observed.instances.filter(({ id }) => instances.includes(id));
  await Promise.all(
    unused.map(async (instance) => {
      if (isLive(instance)) await runtime.stopContainer(instance.id, { graceMs, signal });
      await runtime.removeContainer(instance.id, signal);
    }),
  );
  for (const id of sandboxes) {
    await runtime.stopSandbox(id, signal);
    await runtime.removeSandbox(id, signal);
  }
}

/** Removes all that is left of the pod. */
export async function removePod(context: ActContext): Promise<Fact[]> {
  const { deps, signal } = context;
  const { pod, observed } = context.state();
  await context.save();
  await Promise.all(withoutSandbox(observed).map(({ id }) => deps.runtime.removeContainer(id, signal)));
  await Promise.all(observed.sandboxes.map(({ id }) => deps.runtime.removeSandbox(id, signal)));
  await callSetup(context, "removing the pod's folder", (setup, inner) => setup.remove(pod.metadata.uid, inner));
  return [{ kind: 'removed' }];
}

async function stopEverything({ deps: { runtime }, state, signal }: ActContext): Promise<void> {
  const { observed } = state();
  await Promise.all(observed.sandboxes.map(({ id }) => runtime.stopSandbox(id, signal)));
  const left = withoutSandbox(observed).filter(isLive);
  await Promise.all(left.map(({ id }) => runtime.stopContainer(id, { graceMs: 0, signal })));
}

const withoutSandbox = ({ sandboxes, instances }: Observed): Instance[] =>
  instances.filter(({ sandboxId }) => !sandboxes.some(({ id }) => id === sandboxId));
