import { readFileSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { coalesce } from '@podwright/contracts';
import { ignoreMissing } from './files';
import { isWithin } from './layout';
import { runProgram } from './programs';

export interface MountEntry {
  point: string;
  /** The folder of the file system that shows at the point. It is `/` but for a bind mount. */
  root: string;
  /** `major:minor`. */
  device: string;
  type: string;
  source: string;
  /** Those of the mount, such as `ro`, then those of the file system. */
  options: string[];
}

export interface MountRequest {
  source: string;
  target: string;
  type?: string;
  /** As `mount -o` takes them: `bind`, `ro`, `size=1024`. */
  options?: string[];
}

const CAP_SYS_ADMIN = 1n << 21n;

/** Root in a container often may not. */
export function processMayMount(): boolean {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) return false;
  const [, effective = '0'] = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'latin1')) ?? [];
  return (BigInt(`0x${effective}`) & CAP_SYS_ADMIN) !== 0n;
}

/** Oldest first. Reading it touches no file system, so it never hangs. It is empty where there is no `/proc`. */
export async function readMountTable(): Promise<MountEntry[]> {
  return parseMountTable(await readMountInfo());
}

/** Gives a table that is no older than the call. It grows with the node's pods, so calls that overlap share a read. */
const readMountInfo = coalesce(async () => (await readFile('/proc/self/mountinfo', 'utf8').catch(ignoreMissing)) ?? '');

export function parseMountTable(mountinfo: string): MountEntry[] {
  const unescape = (text: string = ''): string =>
    text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return mountinfo
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [, , device = '', root, point, own, ...rest] = line.split(' ');
      const [type = '', source, shared] = rest.slice(rest.indexOf('-') + 1);
      const options = `${own},${shared}`.split(',');
      return { point: unescape(point), root: unescape(root), device, type, source: unescape(source), options };
    });
}

/** The path as the mount table would have it. Only its parent is looked at, which must be the agent's own. */
export async function asInMountTable(path: string): Promise<string> {
  return join((await realpath(dirname(path)).catch(ignoreMissing)) ?? dirname(path), basename(path));
}

/** The entries at or under the folders, which are written as the table has them. */
async function entriesUnder(folders: string[]): Promise<MountEntry[]> {
  // The table has several lines for each pod of the node, so only those with an escape or a folder in them are parsed.
  const mayMatch = (line: string): boolean => line.includes('\\') || folders.some((folder) => line.includes(folder));
  const table = parseMountTable((await readMountInfo()).split('\n').filter(mayMatch).join('\n'));
  return table.filter(({ point }) => folders.some((folder) => isWithin(point, folder)));
}

/** The mount points at or under the paths, whose parents must be the agent's own. One with two mounts is listed twice. */
export async function mountsUnder(...paths: string[]): Promise<string[]> {
  return (await entriesUnder(await Promise.all(paths.map(asInMountTable)))).map(({ point }) => point);
}

/** The newest mount at the path, found without touching what is mounted. The path's parent must be the agent's own. */
export async function mountAt(path: string): Promise<MountEntry | undefined> {
  const wanted = await asInMountTable(path);
  return (await entriesUnder([wanted])).findLast(({ point }) => point === wanted);
}

/** The paths go to the kernel as they are, so a source under `/proc/<pid>/fd` is the very file that is open. */
export async function mount({ source, target, type, options = [] }: MountRequest, signal: AbortSignal): Promise<void> {
  const flags = [...(type ? ['-t', type] : []), ...(options.length > 0 ? ['-o', options.join(',')] : [])];
  await runProgram(['mount', '-n', '--no-canonicalize', ...flags, '--', source, target], signal);
}

/** Takes away the mount at this point, if there is one. It rejects if the mount is busy. */
export async function unmount(point: string, signal: AbortSignal): Promise<void> {
  const entry = await mountAt(point);
  if (entry) await runProgram(['umount', '-n', '-c', entry.point], signal);
}

/** Takes away every mount at or under the paths, busy or not, and leaves alone whatever they were mounted from. */
export async function detachMounts(paths: string[], signal: AbortSignal): Promise<void> {
  let points = await mountsUnder(...paths);
  // Taking one mount away may bare another at the same point.
  for (let rounds = points.length; rounds > 0 && points.length > 0; rounds--) {
    for (const [top, hasInner] of outermost(points)) {
      // While a tree is shared with its source, taking an inner mount from the one takes it from the other too.
      if (hasInner) await runProgram(['mount', '-n', '--no-canonicalize', '--make-rprivate', top], signal);
      await runProgram(['umount', '-n', '-c', '-l', top], signal);
    }
    points = await mountsUnder(...paths);
  }
}

/** The points that are under no other, each with whether any is under it. */
function outermost(points: string[]): Map<string, boolean> {
  const tops = new Map<string, boolean>();
  let top: string | undefined;
  // With a slash at the end, whatever is under a point sorts right after it.
  for (const folder of [...new Set(points)].map((point) => `${point}/`).sort()) {
    const isInner = top !== undefined && folder.startsWith(top);
    if (!isInner) top = folder;
    tops.set(top!.slice(0, -1), isInner);
  }
  return tops;
}
