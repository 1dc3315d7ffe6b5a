import { readFileSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isWithin } from '../layout';
import { ignoreMissing } from './files';
import type { Run } from './shell';

export interface Mounter {
  /** Does nothing where one is mounted already: a second would hide the files from running containers. */
  tmpfs(folder: string, sizeBytes: number, signal: AbortSignal): Promise<void>;
  /** Mounts the very file that this process has open, wherever its name leads by now. */
  bindDescriptor(descriptor: number, target: string, signal: AbortSignal): Promise<void>;
  /** Takes away mounts that `mountsUnder` listed, and leaves alone whatever they were mounted from. */
  detach(points: string[], signal: AbortSignal): Promise<void>;
}

const CAP_SYS_ADMIN = 1n << 21n;

/** Root in a container often may not. */
export function processMayMount(): boolean {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) return false;
  const [, effective = '0'] = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'latin1')) ?? [];
  return (BigInt(`0x${effective}`) & CAP_SYS_ADMIN) !== 0n;
}

export function createMounter(run: Run): Mounter {
  return {
    async tmpfs(folder, sizeBytes, signal) {
      if (await isOtherFileSystem(folder)) return;
      await run(['mount', '-n', '-t', 'tmpfs', '-o', `size=${sizeBytes}`, 'tmpfs', folder], signal);
    },
    bindDescriptor: (descriptor, target, signal) =>
      run(['mount', '-n', '--no-canonicalize', '--bind', `/proc/${process.pid}/fd/${descriptor}`, target], signal),
    async detach(points, signal) {
      const hasUnder = (outer: string, inner: string): boolean => inner.startsWith(`${outer}/`);
      const outermost = new Set(points.filter((point) => !points.some((other) => hasUnder(other, point))));
      const detachTree = async (top: string): Promise<void> => {
        // While a tree is shared with its source, taking an inner mount from the one takes it from the other too.
        if (points.some((point) => hasUnder(top, point))) await run(['mount', '-n', '--make-rprivate', top], signal);
        await run(['umount', '-n', '-c', '-l', top], signal);
      };
      await Promise.all([...outermost].map(detachTree));
    },
  };
}

/** Finds a tmpfs without a look at the mount table. */
export async function isOtherFileSystem(folder: string): Promise<boolean> {
  const [own, parent] = await Promise.all([folder, dirname(folder)].map((path) => stat(path).catch(ignoreMissing)));
  return own !== undefined && own.dev !== parent?.dev;
}

/** The mount points at or under a folder, which must be named without links. One with two mounts is listed twice. */
export async function mountsUnder(folder: string): Promise<string[]> {
  const table = await readFile('/proc/self/mountinfo', 'utf8').catch(ignoreMissing);
  return parseMountPoints(table ?? '').filter((point) => isWithin(point, folder));
}

export function parseMountPoints(mountinfo: string): string[] {
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  return mountinfo.split('\n').flatMap((line) => line.split(' ', 5)[4]?.replace(/\\([0-7]{3})/g, unescape) ?? []);
}
