import type { ObservedPod, PodRef } from '@podwright/contracts';
import type { Deps } from './deps';
import { LABEL, ownerOf } from './labels';
import { toInstance, toSandbox } from './observed';

/** The two lists say what exists and in which state. Only what is new in them costs another call. */
export async function listPods(
  { client, inventory, scope }: Deps,
  { uid, signal }: { uid?: string; signal: AbortSignal },
): Promise<ObservedPod[]> {
  const labelSelector = { ...(scope && { [LABEL.run]: scope.id }), ...(uid !== undefined && { [LABEL.podUid]: uid }) };
  const unlisted = new Set(uid === undefined ? inventory.ids() : []);
  const [{ items: sandboxes }, { containers }] = await Promise.all([
    client.call('ListPodSandbox', { filter: { labelSelector } }, signal),
    client.call('ListContainers', { filter: { labelSelector } }, signal),
  ]);
  for (const { id } of [...sandboxes, ...containers]) unlisted.delete(id);
  for (const id of unlisted) inventory.forget(id);

  const pods = new Map<string, ObservedPod>();
  function entryOf(pod: PodRef): ObservedPod {
    if (!pods.has(pod.uid)) pods.set(pod.uid, { pod, sandboxes: [], instances: [] });
    return pods.get(pod.uid)!;
  }
  await Promise.all([
    ...sandboxes.map(async (sandbox) => {
      const pod = ownerOf(sandbox.labels, scope);
      const status = pod && (await inventory.sandboxStatus(sandbox, signal));
      if (status) entryOf(pod).sandboxes.push(toSandbox(sandbox, status));
    }),
    ...containers.map(async (container) => {
      const pod = ownerOf(container.labels, scope);
      const status = pod && (await inventory.containerStatus(container, signal));
      if (status) entryOf(pod).instances.push(toInstance(container.podSandboxId, status));
    }),
  ]);
  return [...pods.values()];
}
