import { lstat, readFile, realpath, rm } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { hasCode, PodwrightError } from '@podwright/contracts';
import type { Parts } from '../parts';
import { identifyTool } from './labels';

const BLOCK = 512;
const LONGEST_NAME = 100;

/**
 * Has the daemon remove a folder that this user cannot. No image need have an `rm`, and nothing runs: when Docker
 * copies a file over a folder, it first removes the folder, and follows no link in doing so.
 */
export async function removeFolder(
  { engine, inventory, lifecycle, pause }: Parts,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const folder = resolve(path);
  const name = basename(folder);
  if (dirname(folder) === '/' || Buffer.byteLength(name) > LONGEST_NAME) {
    throw new PodwrightError('unsafe-path', `${folder} is not a pod's folder, and is left alone`);
  }
  const stats = await lstat(folder).catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
  });
  if (stats?.isDirectory()) {
    await refuseIfMounted(await realpath(folder));
    const parent = { Type: 'bind', Source: dirname(folder), Target: '/parent' } as const;
    const spec = { Image: pause.name, HostConfig: { NetworkMode: 'none', Mounts: [parent] } };
    const id = await pause.use(() => lifecycle.create(identifyTool(inventory.owner, 'remove'), spec, signal), signal);
    try {
      const query = { path: '/parent' };
      const request = { method: 'PUT', path: `/containers/${id}/archive`, query, body: tarOfEmptyFile(name) } as const;
      await buffer(await engine.open(request, signal));
    } finally {
      await lifecycle.remove(id, signal);
    }
  }
  await rm(folder, { force: true });
}

/** The daemon would empty a file system that is mounted in there, even through a bind mount that is not recursive. */
async function refuseIfMounted(folder: string): Promise<void> {
  const table = await readFile('/proc/self/mounts', 'utf8').catch(() => '');
  const unescape = (text: string = ''): string =>
    text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  const points = table.split('\n').map((line) => unescape(line.split(' ')[1]));
  const point = points.find((each) => `${each}/`.startsWith(`${folder}/`));
  if (point) throw new PodwrightError('unsafe-path', `${point} is mounted, and may hold someone's data. Unmount it.`);
}

/** One header and the two empty blocks that end an archive. */
function tarOfEmptyFile(name: string): Buffer {
  const tar = Buffer.alloc(3 * BLOCK);
  const field = (offset: number, value: number): number => tar.write(value.toString(8).padStart(7, '0'), offset);
  tar.write(name);
  field(100, 0o600);
  tar.write('0', 156);
  // The checksum counts its own field as spaces.
  tar.fill(' ', 148, 156);
  const checksum = tar.reduce((sum, byte) => sum + byte, 0);
  field(148, checksum);
  return tar;
}
