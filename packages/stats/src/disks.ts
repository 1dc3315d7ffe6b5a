import { lstat, realpath, stat, statfs } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { DiskUsage } from '@podwright/contracts';
import { ignoreMissing, measureTree, namesIn, type FileSystemUsage, type MountEntry } from '@podwright/machine';

const BLOCK_BYTES = 512;

export type FileSystem = FileSystemUsage & { device: number };

/** For a path that no pod chooses. */
export async function readFileSystem(path: string): Promise<FileSystem> {
  const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(path);
  return {
    device: (await stat(path)).dev,
    capacityBytes: blocks * bsize,
    availableBytes: bavail * bsize,
    usedBytes: (blocks - bfree) * bsize,
    inodes: files,
    inodesFree: ffree,
    inodesUsed: files - ffree,
  };
}

/** Of files in the agent's or the daemon's own folders. One that is gone takes nothing. */
export async function measureFiles(paths: string[]): Promise<DiskUsage> {
  const usage = { usedBytes: 0, inodesUsed: 0 };
  for (const path of paths) {
    const file = await lstat(path).catch(ignoreMissing);
    usage.usedBytes += (file?.blocks ?? 0) * BLOCK_BYTES;
    usage.inodesUsed += file ? 1 : 0;
  }
  return usage;
}

export async function measureLogs(logFile: string): Promise<DiskUsage> {
  const names = (await namesIn(dirname(logFile))).filter((name) => name.startsWith(basename(logFile)));
  return measureFiles(names.map((name) => join(dirname(logFile), name)));
}

/** Of a folder that a container writes to. */
export async function walk(path: string, signal: AbortSignal): Promise<DiskUsage> {
  const { bytes, inodes } = await measureTree(path, signal);
  return { usedBytes: bytes, inodesUsed: inodes };
}

/** A volume that is a file system in memory needs no walk, and never hangs. */
export async function measureVolume(
  path: string,
  mounts: MountEntry[],
  signal: AbortSignal,
): Promise<DiskUsage | FileSystem> {
  const point = join(await realpath(dirname(path)), basename(path));
  const mount = mounts.findLast((each) => each.point === point);
  const isInMemory = mount?.root === '/' && (mount.type === 'tmpfs' || mount.type === 'hugetlbfs');
  return isInMemory ? readFileSystem(point) : walk(point, signal);
}
