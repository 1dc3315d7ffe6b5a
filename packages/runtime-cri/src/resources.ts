import { existsSync, readFileSync } from 'node:fs';
import type { ResourceLimits } from '@podwright/contracts';
import type { Draft } from '@podwright/grpc-wire';
import type * as cri from './generated/cri';

export interface CgroupSupport {
  isV2: boolean;
  /** A kernel that does not account for swap refuses a limit on it. */
  limitsSwap: boolean;
}

const CGROUPS = '/sys/fs/cgroup';
let detected: CgroupSupport | undefined;

function detectCgroups(): CgroupSupport {
  if (!existsSync(`${CGROUPS}/cgroup.controllers`)) {
    return { isV2: false, limitsSwap: existsSync(`${CGROUPS}/memory/memory.memsw.limit_in_bytes`) };
  }
  // The root cgroup has no limits, so the file is looked for in this process's own, and in systemd's.
  const own = /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1] ?? '/';
  const limitsSwap = [own, '/init.scope'].some((path) => existsSync(`${CGROUPS}${path}/memory.swap.max`));
  return { isV2: true, limitsSwap };
}

/** As on the kubelet, a container gets no swap, and on cgroup v2 an OOM kill takes all its processes. */
export function toResources(
  limits: ResourceLimits,
  { isV2, limitsSwap }: CgroupSupport = (detected ??= detectCgroups()),
): Draft<cri.LinuxContainerResources> {
  return {
    cpuShares: limits.cpuShares,
    cpuQuota: limits.cpuQuotaMicros,
    cpuPeriod: limits.cpuPeriodMicros,
    memoryLimitInBytes: limits.memoryBytes,
    // This limits memory and swap together.
    memorySwapLimitInBytes: limitsSwap ? limits.memoryBytes : undefined,
    oomScoreAdj: limits.oomScoreAdjust,
    hugepageLimits: Object.entries(limits.hugePages ?? {}).map(([pageSize, limit]) => ({ pageSize, limit })),
    unified: isV2 ? { 'memory.oom.group': '1', ...(limitsSwap && { 'memory.swap.max': '0' }) } : undefined,
  };
}
