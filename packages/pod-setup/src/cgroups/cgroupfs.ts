import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, type Clock } from '@podwright/contracts';
import { cgroupPath, type CgroupHierarchies, type CgroupName } from '@podwright/machine';
import { cpuWeight, type CgroupDriver, type CgroupLimits } from './driver';
import { removeCgroup } from './remove-cgroup';

/** Values by control file, in the order to write them. A file's name begins with its controller's. */
type Controls = Record<string, number | string | undefined>;

const DELEGATED = ['cpu', 'cpuset', 'hugetlb', 'io', 'memory', 'pids'];

const hugePageControls = (file: string, limits: Record<string, number> = {}): Controls =>
  Object.fromEntries(Object.entries(limits).map(([size, bytes]) => [`hugetlb.${size}.${file}`, bytes]));

function v1Controls(limits: CgroupLimits): Controls {
  const limit = (value?: number): number | undefined => (value === Infinity ? -1 : value);
  return {
    'memory.limit_in_bytes': limit(limits.memoryBytes),
    'cpu.shares': limits.cpuShares,
    'cpu.cfs_period_us': limits.cpuPeriodMicros,
    'cpu.cfs_quota_us': limit(limits.cpuQuotaMicros),
    'pids.max': limits.pids,
    ...hugePageControls('limit_in_bytes', limits.hugePages),
  };
}

function v2Controls({
  cpuShares,
  cpuPeriodMicros,
  cpuQuotaMicros,
  memoryBytes,
  pids,
  hugePages,
}: CgroupLimits): Controls {
  return {
    'memory.max': memoryBytes === Infinity ? 'max' : memoryBytes,
    'cpu.weight': cpuShares && cpuWeight(cpuShares),
    'cpu.max': cpuQuotaMicros === Infinity ? 'max' : cpuQuotaMicros && `${cpuQuotaMicros} ${cpuPeriodMicros}`,
    'pids.max': pids,
    ...hugePageControls('max', hugePages),
  };
}

/** On v1 it makes a cgroup only where it has something to set. The runtime makes the rest, as it does for any parent. */
export function createCgroupfsDriver(hierarchies: CgroupHierarchies, clock: Clock): CgroupDriver {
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
    name: 'cgroupfs',
    async apply(name, limits) {
      if (isV2) await delegateTo(name);
      for (const [file, value] of Object.entries(isV2 ? v2Controls(limits) : v1Controls(limits))) {
        if (value === undefined) continue;
        const controller = file.split('.')[0]!;
        const folder = hierarchies.folderOf(controller, cgroupPath(name, 'cgroupfs'));
        try {
          await mkdir(folder, { recursive: true });
          await writeFile(join(folder, file), String(value));
        } catch (error) {
          // A kernel may have huge pages and not their controller.
          if (controller !== 'hugetlb' || !hasCode(error, 'ENOENT', 'EACCES', 'EROFS')) throw error;
        }
      }
    },
    remove: (name, signal) => removeCgroup(hierarchies, cgroupPath(name, 'cgroupfs'), { clock, signal }),
  };
}
