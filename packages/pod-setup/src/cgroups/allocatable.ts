import { hasCode, messageOf, sleep } from '@podwright/contracts';
import type { SetupDeps } from '../deps';
import type { CgroupLimits } from './driver';

const RETRY_MS = 60_000;

/**
 * Limits the cgroup of all pods. On v1 the kernel refuses a memory limit below what they use, as after a reservation
 * has grown. Pods go on regardless, and the limit is tried again each minute.
 */
export async function enforceAllocatable(
  { clock, log, signal, recordNodeEvent }: Pick<SetupDeps, 'clock' | 'log' | 'signal' | 'recordNodeEvent'>,
  limits: CgroupLimits,
  apply: (limits: CgroupLimits) => Promise<void>,
): Promise<void> {
  async function enforce(): Promise<void> {
    await apply(limits);
    const message = 'Updated Node Allocatable limit across pods';
    recordNodeEvent?.({ type: 'Normal', reason: 'NodeAllocatableEnforced', message });
  }

  function retryLater(error: unknown): void {
    if (signal.aborted) return;
    const message = `Failed to update Node Allocatable Limits: ${messageOf(error)}`;
    log.warn(message);
    recordNodeEvent?.({ type: 'Warning', reason: 'FailedNodeAllocatableEnforcement', message });
    sleep(clock, RETRY_MS, signal).then(enforce).catch(retryLater);
  }

  await enforce().catch(async (error: unknown) => {
    if (!hasCode(error, 'EBUSY')) throw error;
    await apply({ ...limits, memoryBytes: undefined });
    retryLater(error);
  });
}
