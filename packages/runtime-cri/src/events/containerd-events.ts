import { sleep } from '@podwright/contracts';
import { unlessGone } from '../client';
import type { Context } from '../context';
import type { Envelope } from '../generated/cri';
import { ownerOf, type Labels } from '../labels';
import type { EventSource } from './source';

// CRI marks a container as exited right after it has drained the output and deleted the task. So the deletion is a
// closer cue than the exit, and it is not raised for every exec probe.
const FILTER = 'topic=="/tasks/delete",namespace=="k8s.io"';
const CATCH_UP_LIMIT_MS = 30_000;

/** A task is a container's or a sandbox's. Resolves to nothing if it is neither any more. */
async function look(
  { client, inventory }: Context,
  id: string,
  signal: AbortSignal,
): Promise<{ labels: Labels; isRunning: boolean } | undefined> {
  const container = inventory.isSandbox(id) ? undefined : await inventory.inspect(id, signal).catch(unlessGone);
  if (container) return { labels: container.labels, isRunning: container.state === 'CONTAINER_RUNNING' };
  const sandbox = (await client.call('PodSandboxStatus', { podSandboxId: id }, signal).catch(unlessGone))?.status;
  return sandbox && { labels: sandbox.labels, isRunning: sandbox.state === 'SANDBOX_READY' };
}

/** Waits until CRI's status shows that the task has ended, and gives its pod's UID. That status is kept for the list. */
async function catchUp(context: Context, id: string, signal: AbortSignal): Promise<string | undefined> {
  const { clock, scope, inventory } = context;
  const began = clock.monotonic();
  let labels = inventory.recall(id)?.labels;
  for (;;) {
    const seen = await look(context, id, signal);
    labels = seen?.labels ?? labels;
    const pod = labels && ownerOf(labels, scope);
    const waited = clock.monotonic() - began;
    if (!pod || !seen?.isRunning || waited > CATCH_UP_LIMIT_MS) return pod?.uid;
    // The gap is a few milliseconds on an idle machine, and a busy one should not be asked as often.
    await sleep(clock, Math.min(Math.max(2, waited / 2), 250), signal);
  }
}

/** containerd's own stream, whose events come before CRI's status has changed. */
export const followContainerdEvents: EventSource = (context, onChange, signal) => {
  function onMessage({ event }: Envelope): void {
    const id = event?.value?.containerId;
    if (!id) return;
    catchUp(context, id, signal).then(
      (uid) => uid && onChange(uid),
      () => onChange(),
    );
  }
  return context.client.stream('Subscribe', { filters: [FILTER] }, { onMessage, signal });
};
