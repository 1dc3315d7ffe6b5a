import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cpuWeight, type CgroupDriver, type CgroupLimits, type CgroupName } from './driver';
import type { Hierarchies } from './hierarchies';

/** Values by control file, in the order to write them. A file's name begins with its controller's. */
type Controls = Record<string, number | string | undefined>;

const DELEGATED = ['cpu', 'cpuset', 'hugetlb', 'io', 'memory', 'pids'];

function v1Controls({ cpuShares, cpuPeriodMicros, cpuQuotaMicros, memoryBytes, pids }: CgroupLimits): Controls {
  return {
    'cpu.shares': cpuShares,
    'cpu.cfs_period_us': cpuPeriodMicros,
    'cpu.cfs_quota_us': cpuQuotaMicros,
    'memory.limit_in_bytes': memoryBytes,
    'pids.max': pids,
  };
}

function v2Controls({ cpuShares, cpuPeriodMicros, cpuQuotaMicros, memoryBytes, pids }: CgroupLimits): Controls {
  return {
    'cpu.weight': cpuShares && cpuWeight(cpuShares),
    'cpu.max': cpuQuotaMicros && `${cpuQuotaMicros} ${cpuPeriodMicros}`,
    'memory.max': memoryBytes,
    'pids.max': pids,
  };
}

/** On v1 it makes a cgroup only where it has something to set. The runtime makes the rest, as it does for any parent. */
export function createCgroupfsDriver(hierarchies: Hierarchies): CgroupDriver {
  const { mountPoint, isV2 } = hierarchies;
  const delegating = new Set<string>();

  /** On v2 a cgroup has only the controllers that each of its ancestors hands down. */
  async function delegateTo(name: CgroupName): Promise<void> {
    for (const ancestor of name.map((_, depth) => join(mountPoint, ...name.slice(0, depth)))) {
      if (delegating.has(ancestor)) continue;
      const available = (await readFile(join(ancestor, 'cgroup.controllers'), 'utf8')).split(/\s/);
      const wanted = DELEGATED.filter((controller) => available.includes(controller));
      await writeFile(join(ancestor, 'cgroup.subtree_control'), wanted.map((controller) => `+${controller}`).join(' '));
      delegating.add(ancestor);
    }
  }

  return {
    parentFor: (name) => `/${name.join('/')}`,
    async apply(name, limits) {
      if (isV2) await delegateTo(name);
      for (const [file, value] of Object.entries(isV2 ? v2Controls(limits) : v1Controls(limits))) {
        if (value === undefined) continue;
        const folder = join(mountPoint, isV2 ? '' : file.split('.')[0]!, ...name);
        await mkdir(folder, { recursive: true });
        await writeFile(join(folder, file), String(value));
      }
    },
    remove: (name, signal) => hierarchies.remove(name.join('/'), signal),
  };
}
