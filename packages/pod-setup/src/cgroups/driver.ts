import type { ResourceLimits } from '@podwright/contracts';
import type { CgroupDriverName, CgroupName } from '@podwright/machine';

/** What is left out stays as it is. `Infinity` lifts a limit. */
export interface CgroupLimits extends Omit<ResourceLimits, 'oomScoreAdjust'> {
  pids?: number;
}

export interface CgroupDriver {
  name: CgroupDriverName;
  /** Makes the cgroup if it is not there. Its parent is. */
  apply(name: CgroupName, limits: CgroupLimits, signal: AbortSignal): Promise<void>;
  /** Removing one that is not there succeeds. */
  remove(name: CgroupName, signal: AbortSignal): Promise<void>;
}

/** v2 has weights from 1 to 10,000 where v1 has shares from 2 to 2^18. This is the kubelet's mapping. */
export function cpuWeight(shares: number): number {
  return 1 + Math.floor(((shares - 2) * 9999) / (2 ** 18 - 2));
}
