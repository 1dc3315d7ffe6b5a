import { mkdir, open, readFile, rename, rmdir, symlink, unlink, lstat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { hasCode } from '@podwright/contracts';
import type { Client } from '@podwright/grpc-wire';
import * as machine from '@podwright/machine';
import type { Calls } from './generated/csi';

const { ignoreMissing } = machine;

async function makeFolder(path: string): Promise<void> {
  // A recursive mkdir would look into the folder, which may be a mount that hangs.
  await mkdir(dirname(path), { recursive: true, mode: 0o750 });
  await mkdir(path, 0o750).catch(ignoreExisting);
}

function ignoreExisting(error: unknown): void {
  if (!hasCode(error, 'EEXIST')) throw error;
}

/** All that storage does to the machine. Nothing here removes recursively, so nothing can remove a volume's data. */
export const realMachine = {
  namesIn: machine.namesIn,
  makeFolder,
  readText: (path: string): Promise<string | undefined> => readFile(path, 'utf8').catch(ignoreMissing),
  /** Atomic, and on disk when it resolves. */
  async writeText(path: string, text: string): Promise<void> {
    await makeFolder(dirname(path));
    const file = await open(`${path}.new`, 'w', 0o640);
    try {
      await file.writeFile(text);
      await file.datasync();
    } finally {
      await file.close();
    }
    await rename(`${path}.new`, path);
  },
  async link(target: string, path: string): Promise<void> {
    await makeFolder(dirname(path));
    await symlink(target, path).catch(ignoreExisting);
  },
  /** Removes a file, a link or an empty folder, if it is there. It must not be a mount point. */
  async removeEntry(path: string): Promise<void> {
    const stats = await lstat(path).catch(ignoreMissing);
    if (stats) await (stats.isDirectory() ? rmdir(path) : unlink(path)).catch(ignoreMissing);
  },
  /** The type of what is mounted at the path, if anything is. */
  mountTypeAt: async (path: string): Promise<string | undefined> => (await machine.mountAt(path))?.type,
  mount: machine.mount,
  unmount: machine.unmount,
  detachMounts: machine.detachMounts,
  kindOfPath: machine.kindOfPath,
  checkHostPath: machine.checkHostPath,
  applyFsGroup: machine.applyFsGroup,
  measureFileSystem: machine.measureFileSystem,
  runProgram: machine.runProgram,
  async connect(socket: string): Promise<Client<Calls>> {
    const [{ createClient }, { schema }] = await Promise.all([
      import('@podwright/grpc-wire'),
      import('./generated/csi'),
    ]);
    return createClient(schema, { socket, peer: 'CSI driver' });
  },
};

export type Machine = typeof realMachine;
