import { hasCode, messageOf, retryDelay, sleep } from '@podwright/contracts';
import { unlessGone, type CriClient } from './client';
import type { Deps } from './deps';

const MAX_RETRIES = 8;
const SIGKILL = 9;
const CRI_NAMESPACE = { 'containerd-namespace': 'k8s.io' };

/**
 * A start that is cancelled just after containerd has made the task leaves that task behind. CRI says that the container
 * has exited, so none of its calls ends the task, and each removal fails with these words.
 */
const LEAKED_TASK = /cannot delete running task (\w+)/;

/** The task may not have ended by the second call. The next removal tells whether it is gone. */
async function deleteTask(client: CriClient, containerId: string, signal: AbortSignal): Promise<void> {
  await client.call('Kill', { containerId, signal: SIGKILL, all: true }, signal, CRI_NAMESPACE).catch(() => {});
  await client.call('Delete', { containerId }, signal, CRI_NAMESPACE).catch(() => {});
}

/** Makes a call that removes a container or a sandbox, and again if it is refused for a reason that passes. */
export async function removeWithRetries(
  { client, clock }: Pick<Deps, 'client' | 'clock'>,
  remove: () => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 1; ; failures++) {
    try {
      await remove().catch(unlessGone);
      return;
    } catch (error) {
      const leakedTask = LEAKED_TASK.exec(messageOf(error))?.[1];
      // A conflict is another call that is starting or removing the container.
      if (!(leakedTask ?? hasCode(error, 'conflict')) || failures > MAX_RETRIES) throw error;
      if (leakedTask) await deleteTask(client, leakedTask, signal);
      await sleep(clock, retryDelay(failures, 1000), signal);
    }
  }
}
