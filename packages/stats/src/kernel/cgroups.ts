import type { CgroupHierarchies } from '@podwright/machine';
import { readNumber, readRows, readTable } from './files';

/** In bytes, but for the faults. */
export interface Memory {
  workingSet: number;
  usage?: number;
  /** The page cache that is part of the working set. */
  activeFile?: number;
  rss?: number;
  cache?: number;
  limit?: number;
  swap?: number;
  swapLimit?: number;
  pageFaults?: number;
  majorPageFaults?: number;
}

export interface Cpu {
  nanoseconds: number;
  periods?: number;
  throttledPeriods?: number;
  throttledSeconds?: number;
  quotaMicros?: number;
  periodMicros?: number;
}

export interface DiskIo {
  /** `major:minor`. */
  device: string;
  reads: number;
  writes: number;
  readBytes: number;
  writeBytes: number;
}

/** Each takes a cgroup's path from the root of its hierarchy, and gives nothing if there is no such cgroup. */
export interface Cgroups {
  memory(path: string): Memory | undefined;
  cpu(path: string): Cpu | undefined;
  io(path: string): DiskIo[];
  /** Threads count too, as they do against the limit. */
  processes(path: string): number | undefined;
}

/** v1 writes "no limit" as a number near 2^63. */
const UNLIMITED = 2 ** 62;

const workingSet = (usage: number, inactiveFile: number = 0): number => Math.max(0, usage - inactiveFile);
const scaled = (value: number | undefined, by: number): number | undefined => value && value / by;

type FileOf = (path: string, name: string) => string;

function v1(fileOf: FileOf): Omit<Cgroups, 'processes'> {
  const limitIn = (file: string): number | undefined => {
    const limit = readNumber(file);
    return limit !== undefined && limit < UNLIMITED ? limit : undefined;
  };
  return {
    memory(path) {
      const usage = readNumber(fileOf(path, 'memory.usage_in_bytes'));
      if (usage === undefined) return undefined;
      const stat = readTable(fileOf(path, 'memory.stat'));
      if (stat.total_inactive_file === undefined) return undefined;
      const limit = limitIn(fileOf(path, 'memory.limit_in_bytes'));
      const limitWithSwap = limit && limitIn(fileOf(path, 'memory.memsw.limit_in_bytes'));
      return {
        workingSet: workingSet(usage, stat.total_inactive_file),
        usage,
        activeFile: stat.total_active_file,
        rss: stat.total_rss,
        cache: stat.total_cache,
        limit,
        swap: stat.total_swap,
        swapLimit: limitWithSwap && limitWithSwap - limit,
        pageFaults: stat.total_pgfault,
        majorPageFaults: stat.total_pgmajfault,
      };
    },
    cpu(path) {
      const nanoseconds = readNumber(fileOf(path, 'cpuacct.usage'));
      if (nanoseconds === undefined) return undefined;
      const quotaMicros = readNumber(fileOf(path, 'cpu.cfs_quota_us'));
      // The kernel counts periods only under a quota.
      const stat = quotaMicros ? readTable(fileOf(path, 'cpu.stat')) : {};
      return {
        nanoseconds,
        periods: stat.nr_periods,
        throttledPeriods: stat.nr_throttled,
        throttledSeconds: scaled(stat.throttled_time, 1e9),
        quotaMicros,
        periodMicros: readNumber(fileOf(path, 'cpu.cfs_period_us')),
      };
    },
    io(path) {
      const [calls = [], bytes = []] = ['io_serviced', 'io_service_bytes'].map((name) =>
        readRows(fileOf(path, `blkio.throttle.${name}_recursive`)),
      );
      const count = (rows: string[][], device: string, kind: string): number =>
        Number(rows.find((row) => row[0] === device && row[1] === kind)?.[2] ?? 0);
      return calls
        .filter(([, kind]) => kind === 'Read')
        .map(([device = '']) => ({
          device,
          reads: count(calls, device, 'Read'),
          writes: count(calls, device, 'Write'),
          readBytes: count(bytes, device, 'Read'),
          writeBytes: count(bytes, device, 'Write'),
        }));
    },
  };
}

function v2(fileOf: FileOf): Omit<Cgroups, 'processes'> {
  return {
    memory(path) {
      const stat = readTable(fileOf(path, 'memory.stat'));
      if (stat.anon === undefined || stat.file === undefined) return undefined;
      // The root cgroup has no `memory.current`.
      const usage = readNumber(fileOf(path, 'memory.current')) ?? stat.anon + stat.file;
      return {
        workingSet: workingSet(usage, stat.inactive_file),
        usage,
        activeFile: stat.active_file,
        rss: stat.anon,
        cache: stat.file,
        limit: readNumber(fileOf(path, 'memory.max')),
        swap: readNumber(fileOf(path, 'memory.swap.current')),
        swapLimit: readNumber(fileOf(path, 'memory.swap.max')),
        pageFaults: stat.pgfault,
        majorPageFaults: stat.pgmajfault,
      };
    },
    cpu(path) {
      const stat = readTable(fileOf(path, 'cpu.stat'));
      if (stat.usage_usec === undefined) return undefined;
      const [quota, period] = readRows(fileOf(path, 'cpu.max'))[0] ?? [];
      return {
        nanoseconds: stat.usage_usec * 1000,
        periods: stat.nr_periods,
        throttledPeriods: stat.nr_throttled,
        throttledSeconds: scaled(stat.throttled_usec, 1e6),
        quotaMicros: Number(quota) || undefined,
        periodMicros: Number(period) || undefined,
      };
    },
    io: (path) =>
      readRows(fileOf(path, 'io.stat')).map(([device = '', ...pairs]) => {
        const count = (key: string): number =>
          Number(pairs.find((pair) => pair.startsWith(key))?.slice(key.length) ?? 0);
        return {
          device,
          reads: count('rios='),
          writes: count('wios='),
          readBytes: count('rbytes='),
          writeBytes: count('wbytes='),
        };
      }),
  };
}

export function createCgroups(hierarchies: CgroupHierarchies): Cgroups {
  // A file's name begins with that of its controller.
  const fileOf: FileOf = (path, name) => `${hierarchies.folderOf(name.split('.')[0]!, '')}${path}/${name}`;
  return { ...(hierarchies.isV2 ? v2 : v1)(fileOf), processes: (path) => readNumber(fileOf(path, 'pids.current')) };
}
