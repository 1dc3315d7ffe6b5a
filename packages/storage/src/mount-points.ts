import { join } from 'node:path';
import { hasCode, messageOf, PodwrightError } from '@podwright/contracts';
import { RECORD } from './layout';
import type { Machine } from './machine';

/** Removes what was a mount point. One that is still mounted, or that holds files, is left as it is. */
export async function removeMountPoint(machine: Machine, path: string): Promise<void> {
  if (await machine.mountTypeAt(path)) throw new PodwrightError('conflict', `${path} is still mounted`);
  await machine.removeEntry(path).catch((cause: unknown) => {
    if (!hasCode(cause, 'ENOTEMPTY')) throw cause;
    const message = `${path} is not mounted, yet holds files, which may be someone's data. Move them away`;
    throw new PodwrightError('unsafe-path', message, { cause });
  });
}

/** Removes a volume's record, and then its folder unless the driver has left something of its own there. */
export async function removeRecord(machine: Machine, folder: string): Promise<void> {
  for (const name of [`${RECORD}.new`, RECORD]) await machine.removeEntry(join(folder, name));
  await removeIfEmpty(machine, folder);
}

export async function removeIfEmpty(machine: Machine, folder: string): Promise<void> {
  await machine.removeEntry(folder).catch((error: unknown) => {
    if (!hasCode(error, 'ENOTEMPTY')) throw error;
  });
}

/** Whether this is a FUSE mount whose daemon has gone. Only `statfs` tells at once: the kernel caches `stat`. */
export async function isDisconnected(machine: Machine, path: string, signal: AbortSignal): Promise<boolean> {
  if (!(await machine.mountTypeAt(path))?.startsWith('fuse')) return false;
  return machine.measureFileSystem(path, signal).then(
    () => false,
    (error: unknown) => /not connected|connection abort/i.test(messageOf(error)),
  );
}

/** Every pod's bind of a device is the same file to losetup, so the path tells which loop device is this pod's. */
const DETACH_LOOP = `losetup --list --noheadings --output NAME,BACK-FILE | while read -r device file; do
  [ "$file" != "$0" ] || losetup --detach "$device"
done`;

/** The kubelet holds each block device open with a loop device on a bind mount. Podwright makes neither. */
export async function releaseKubeletBind(machine: Machine, bind: string, signal: AbortSignal): Promise<void> {
  if (await machine.mountTypeAt(bind)) {
    await machine.runProgram(['sh', '-c', DETACH_LOOP, bind], signal);
    await machine.detachMounts([bind], signal);
  }
  await removeMountPoint(machine, bind);
}
