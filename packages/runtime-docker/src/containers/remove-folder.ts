import { lstat, realpath, rm } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { hasCode, PodwrightError } from '@podwright/contracts';
import { mountsUnder } from '@podwright/machine';
import type { Deps } from '../deps';
import { identifyTool } from './labels';

const BLOCK = 512;
const MAX_NAME_BYTES = 100;

/**
 * Has the daemon remove a folder that this user cannot. No image need have an `rm`, and nothing runs: when Docker
 * copies a file over a folder, it first removes the folder, and follows no link in doing so.
 */
export async function removeFolder(
  { engine, inventory, lifecycle, pause }: Deps,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const folder = resolve(path);
  const name = basename(folder);
  if (dirname(folder) === '/' || Buffer.byteLength(name) > MAX_NAME_BYTES) {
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
  const [point] = await mountsUnder(folder);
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
