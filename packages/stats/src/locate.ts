import type { Limiter, PodView, RuntimeStats } from '@podwright/contracts';
import { cgroupPath, podCgroupName } from '@podwright/machine';
import type { Kernel } from './kernel/kernel';

/** The cgroup of an instance or a sandbox, and one of its processes. */
export interface Location {
  pid: number;
  cgroup: string;
}

export interface LocateDeps {
  runtime: RuntimeStats;
  kernel: Kernel;
  /** Left out if pods have no cgroups of their own. */
  cgroupRoot?: string;
  limitCalls: Limiter;
}

/** Looks in the pod's cgroup first: a runtime tells a process only in its verbose status, which costs both sides much CPU. */
export async function locate(
  deps: LocateDeps,
  view: PodView,
  id: string,
  signal: AbortSignal,
): Promise<Location | undefined> {
  const { runtime, kernel, limitCalls } = deps;
  const locationOf = (pid?: number): Location | undefined => {
    const cgroup = pid && kernel.cgroupOf(pid, id);
    return cgroup ? { pid, cgroup } : undefined;
  };
  for (const parent of podCgroupsOf(view, deps.cgroupRoot)) {
    const pids = kernel.pidsBelow(parent, id);
    // The pod's network is read through its sandbox's process. If they differ in that, only the runtime knows which.
    const isClear = id !== view.sandbox?.id || kernel.shareNetwork(pids);
    const location = isClear ? locationOf(pids[0]) : undefined;
    if (location) return location;
  }
  return locationOf(await limitCalls(signal, async () => runtime.pid?.(id, signal)));
}

/** One for each cgroup driver, since the runtime may choose it. */
function podCgroupsOf({ pod: { metadata, status } }: PodView, cgroupRoot?: string): string[] {
  if (cgroupRoot === undefined || !status.qosClass) return [];
  const name = podCgroupName(metadata.uid, status.qosClass, cgroupRoot);
  return [cgroupPath(name, 'cgroupfs'), cgroupPath(name, 'systemd')];
}
