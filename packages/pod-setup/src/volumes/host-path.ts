import type { Stats } from 'node:fs';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { PodwrightError, type Volume } from '@podwright/contracts';
import { ignoreMissing } from '../machine/files';

interface HostPathType {
  noun: string;
  fits: (stats: Stats) => boolean;
  create?: (path: string) => Promise<unknown>;
}

const directory: HostPathType = { noun: 'directory', fits: (stats) => stats.isDirectory() };
const file: HostPathType = { noun: 'file', fits: (stats) => stats.isFile() };
const TYPES = new Map<string, HostPathType>([
  ['Directory', directory],
  ['DirectoryOrCreate', { ...directory, create: (path) => mkdir(path, { recursive: true, mode: 0o755 }) }],
  ['File', file],
  ['FileOrCreate', { ...file, create: (path) => writeFile(path, '', { flag: 'a', mode: 0o644 }) }],
  ['Socket', { noun: 'socket file', fits: (stats) => stats.isSocket() }],
  ['CharDevice', { noun: 'character device', fits: (stats) => stats.isCharacterDevice() }],
  ['BlockDevice', { noun: 'block device', fits: (stats) => stats.isBlockDevice() }],
]);

/** With no type nothing is checked, and the runtime makes a folder of what is missing. */
export async function checkHostPath({ path, type }: NonNullable<Volume['hostPath']>): Promise<string> {
  if (!isAbsolute(path) || path.split('/').includes('..')) {
    throw new PodwrightError('unsafe-path', `hostPath ${JSON.stringify(path)} must be absolute, with no '..' in it`);
  }
  if (!type) return path;
  const wanted = TYPES.get(type);
  if (!wanted) {
    throw new PodwrightError('invalid-manifest', `Unknown hostPath type ${type}. Use ${[...TYPES.keys()].join(', ')}`);
  }
  const stats = await stat(path).catch(ignoreMissing);
  if (!stats && wanted.create) await wanted.create(path);
  else if (!stats || !wanted.fits(stats)) {
    throw new PodwrightError('not-found', `hostPath type check failed: ${path} is not a ${wanted.noun}`);
  }
  return path;
}
