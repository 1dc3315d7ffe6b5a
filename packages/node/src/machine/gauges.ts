import type { StatsFs } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { freemem, totalmem } from 'node:os';
import { dirname, resolve } from 'node:path';
import { hasCode } from '@podwright/contracts';
import { textOrEmpty } from './read-text';

export interface Gauge {
  available: number;
  total: number;
}

/** Under the names of the kubelet's eviction signals. One that this machine does not have totals zero. */
export type Gauges = Record<'memory.available' | 'nodefs.available' | 'nodefs.inodesFree' | 'pid.available', Gauge>;

export async function readGauges(rootDir: string): Promise<Gauges> {
  const [disk, pidMax, threadsMax, load] = await Promise.all([
    fileSystemOf(resolve(rootDir)),
    textOrEmpty('/proc/sys/kernel/pid_max'),
    textOrEmpty('/proc/sys/kernel/threads-max'),
    textOrEmpty('/proc/loadavg'),
  ]);
  const tasks = Number(/\/(\d+)/.exec(load)?.[1] ?? 0);
  const maxTasks = Math.min(Number(pidMax), Number(threadsMax) || Infinity);
  return {
    'memory.available': { available: freemem(), total: totalmem() },
    'nodefs.available': { available: disk.bavail * disk.bsize, total: disk.blocks * disk.bsize },
    'nodefs.inodesFree': { available: disk.ffree, total: disk.files },
    'pid.available': { available: maxTasks - tasks, total: maxTasks },
  };
}

/** The folder need not exist yet: it will be made on the file system of its nearest parent. */
async function fileSystemOf(folder: string): Promise<StatsFs> {
  return statfs(folder).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
    return fileSystemOf(dirname(folder));
  });
}
