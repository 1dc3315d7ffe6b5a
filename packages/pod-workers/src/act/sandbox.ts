import { DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import type { ActionOf } from '../plan/action';
import { isLive } from '../record/record';
import { callSetup, failAs, sandboxConfig, type ActContext } from './context';

export async function createSandbox(context: ActContext): Promise<void> {
  const { around, state, signal } = context;
  const last = state.record.sandbox;
  if (state.record.containers.some(({ current }) => current && current.sandboxId === last?.id)) {
    const message = 'Pod sandbox changed, it will be killed and re-created.';
    context.event({ type: 'Normal', reason: 'SandboxChanged', message });
  }
  const attempt = Math.max(last?.attempt ?? -1, ...state.observed.sandboxes.map((sandbox) => sandbox.attempt)) + 1;
  try {
    // The old ones may still hold the pod's host ports.
    await stopSandboxes(context);
    await around.runtime.createSandbox(await sandboxConfig(context, attempt), signal);
  } catch (error) {
    failAs({ event: 'FailedCreatePodSandBox', prefix: 'Failed to create pod sandbox: ' })(error);
  }
}

export async function stopSandboxes({ around: { runtime }, state, signal }: ActContext): Promise<void> {
  const { sandboxes, instances } = state.observed;
  await Promise.all(sandboxes.map(({ id }) => runtime.stopSandbox(id, signal)));
  const homeless = instances.filter(({ sandboxId }) => !sandboxes.some(({ id }) => id === sandboxId));
  await Promise.all(homeless.filter(isLive).map(({ id }) => runtime.stopContainer(id, { graceMs: 0, signal })));
}

export async function sweep(context: ActContext, { instances, sandboxes }: ActionOf<'sweep'>): Promise<void> {
  const { around, state, signal } = context;
  const { runtime } = around;
  // What is removed from the runtime lives on only in the record.
  await context.save();
  const graceMs = (state.pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * 1000;
  const spent = state.observed.instances.filter(({ id }) => instances.includes(id));
  await Promise.all(
    spent.map(async (instance) => {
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
export async function removePod(context: ActContext): Promise<void> {
  const { around, state, signal } = context;
  const { sandboxes, instances } = state.observed;
  await context.save();
  const homeless = instances.filter(({ sandboxId }) => !sandboxes.some(({ id }) => id === sandboxId));
  await Promise.all(homeless.map(({ id }) => around.runtime.removeContainer(id, signal)));
  await Promise.all(sandboxes.map(({ id }) => around.runtime.removeSandbox(id, signal)));
  await callSetup(context, "removing the pod's folder", (setup, inner) => setup.remove(state.pod.metadata.uid, inner));
}
