// With the systemd driver on cgroup v2, systemd removes a container's cgroup as soon as it is empty, and containerd may
// not yet have read there that the kernel killed it. The pod's slice stays, and counts its containers' OOM kills too.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cgroupPath, podCgroupName } from '@podwright/machine';

/** By the pod's UID. It knows only of slices under the default `cgroupRoot`. */
export interface OomKills {
  /** Kills count from the first call that finds the pod's slice. */
  watch(uid: string): void;
  /** Whether there has been a kill since the last that was taken. */
  take(uid: string): boolean;
  forget(uid: string): void;
}

export function createOomKills(mountPoint: string = '/sys/fs/cgroup'): OomKills {
  const taken = new Map<string, number>();

  function countOf(uid: string): number | undefined {
    for (const qos of ['Guaranteed', 'Burstable', 'BestEffort'] as const) {
      try {
        const events = readFileSync(join(mountPoint, cgroupPath(podCgroupName(uid, qos), 'systemd'), 'memory.events'));
        return Number(/^oom_kill (\d+)$/m.exec(events.toString())?.[1] ?? 0);
      } catch {
        // The pod is of another class, or the machine has no such slices.
      }
    }
    return undefined;
  }

  return {
    watch(uid) {
      const count = taken.get(uid) ?? countOf(uid);
      if (count !== undefined) taken.set(uid, count);
    },
    take(uid) {
      const before = taken.get(uid);
      if (before === undefined) return false;
      const count = countOf(uid) ?? before;
      taken.set(uid, count);
      return count > before;
    },
    forget: (uid) => void taken.delete(uid),
  };
}
