import { readdir, readFile, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, retryDelay, sleep, type Clock } from '@podwright/contracts';
import { ignoreMissing, type CgroupHierarchies } from '@podwright/machine';

const REMOVAL_ATTEMPTS = 6;

/** Removes the cgroup at this path, with those under it, from every hierarchy. */
export async function removeCgroup(
  { roots }: CgroupHierarchies,
  path: string,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
): Promise<void> {
  async function removeTree(folder: string): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await rmdir(folder).catch(ignoreMissing);
      } catch (error) {
        if (!hasCode(error, 'EBUSY', 'ENOTEMPTY') || attempt === REMOVAL_ATTEMPTS) throw error;
      }
      const entries = (await readdir(folder, { withFileTypes: true }).catch(ignoreMissing)) ?? [];
      for (const child of entries.filter((entry) => entry.isDirectory())) await removeTree(join(folder, child.name));
      if ((await killMembers(folder)) || attempt > 1) await sleep(clock, retryDelay(attempt, 1000), signal);
    }
  }
  await Promise.all(roots.map((root) => removeTree(join(root, path))));
}

/** A process of a pod that shared the host's PIDs can outlive its container. Resolves to whether there were any. */
async function killMembers(folder: string): Promise<boolean> {
  const listed = (await readFile(join(folder, 'cgroup.procs'), 'utf8').catch(ignoreMissing)) ?? '';
  // One that this PID namespace cannot see is listed as 0, which `kill` takes to mean the caller's own group.
  const pids = listed
    .split('\n')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid);
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      if (!hasCode(error, 'ESRCH')) throw error;
    }
  }
  return pids.length > 0;
}
