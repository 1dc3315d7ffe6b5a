import { sleep, type ObservedPod } from '@podwright/contracts';
import { unlessGone } from '../client';
import type { Deps } from '../deps';
import type { ContainerEventResponse, Envelope } from '../generated/cri';
import { ownerOf, type Labels } from '../labels';
import { listPods } from '../list';

export type OnChange = (uid?: string) => void;

/**
 * One way to learn of changes. If the daemon does not offer it, it resolves or rejects with `unsupported`. Any other
 * rejection means that the connection is lost.
 */
export type EventSource = (deps: Deps, onChange: OnChange, signal: AbortSignal) => Promise<void>;

/** CRI's own stream, whose events come once the status that they tell of can be read. */
export const followCriEvents: EventSource = ({ client, inventory, scope }, onChange, signal) => {
  function onMessage({ containerId, containerEventType: type, podSandboxStatus }: ContainerEventResponse): void {
    // Nothing is created or started unless the agent asks.
    if (type === 'CONTAINER_CREATED_EVENT' || type === 'CONTAINER_STARTED_EVENT') return;
    const labels = podSandboxStatus?.labels ?? inventory.cached(containerId)?.labels;
    const pod = labels && ownerOf(labels, scope);
    if (pod) onChange(pod.uid);
    else if (!labels && inventory.isSandbox(containerId)) onChange();
  }
  return client.stream('GetContainerEvents', {}, { onMessage, signal });
};

// CRI marks a container as exited right after it has drained the output and deleted the task. So the deletion is a
// better signal than the exit, and it is not raised for every exec probe.
const FILTER = 'topic=="/tasks/delete",namespace=="k8s.io"';
const CATCH_UP_LIMIT_MS = 30_000;

/** A task is a container's or a sandbox's. Resolves to nothing if it is neither any more. */
async function taskStatus(
  { client, inventory }: Deps,
  id: string,
  signal: AbortSignal,
): Promise<{ labels: Labels; isRunning: boolean } | undefined> {
  const container = inventory.isSandbox(id) ? undefined : await inventory.inspect(id, signal).catch(unlessGone);
  if (container) return { labels: container.labels, isRunning: container.state === 'CONTAINER_RUNNING' };
  const sandbox = (await client.call('PodSandboxStatus', { podSandboxId: id }, signal).catch(unlessGone))?.status;
  return sandbox && { labels: sandbox.labels, isRunning: sandbox.state === 'SANDBOX_READY' };
}

/** Waits until CRI's status shows that the task has ended, and gives its pod's UID. That status is kept for the list. */
async function catchUp(deps: Deps, id: string, signal: AbortSignal): Promise<string | undefined> {
  const { clock, scope, inventory } = deps;
  const began = clock.monotonic();
  let labels = inventory.cached(id)?.labels;
  for (;;) {
    const seen = await taskStatus(deps, id, signal);
    labels = seen?.labels ?? labels;
    const pod = labels && ownerOf(labels, scope);
    const waited = clock.monotonic() - began;
    if (!pod || !seen?.isRunning || waited > CATCH_UP_LIMIT_MS) return pod?.uid;
    // The gap is a few milliseconds on an idle machine, and a busy one should not be asked as often.
    await sleep(clock, Math.min(Math.max(2, waited / 2), 250), signal);
  }
}

/** containerd's own stream, whose events come before CRI's status has changed. */
export const followContainerdEvents: EventSource = (deps, onChange, signal) => {
  function onMessage({ event }: Envelope): void {
    const id = event?.value?.containerId;
    if (!id) return;
    catchUp(deps, id, signal).then(
      (uid) => uid && onChange(uid),
      () => onChange(),
    );
  }
  return deps.client.stream('Subscribe', { filters: [FILTER] }, { onMessage, signal });
};

const RELIST_PERIOD_MS = 1000;

function fingerprint({ sandboxes, instances }: ObservedPod): string {
  return [...sandboxes, ...instances]
    .map(({ id, state }) => `${id} ${state}`)
    .sort()
    .join();
}

/** For a daemon with no events: lists each second, and tells of the pods that differ. */
export const followByListing: EventSource = async (deps, onChange, signal) => {
  let before = new Map<string, string>();
  for (;;) {
    const now = new Map((await listPods(deps, { signal })).map((each) => [each.pod.uid, fingerprint(each)]));
    for (const uid of new Set([...before.keys(), ...now.keys()])) {
      if (before.get(uid) !== now.get(uid)) onChange(uid);
    }
    before = now;
    await sleep(deps.clock, RELIST_PERIOD_MS, signal);
  }
};
