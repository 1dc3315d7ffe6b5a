import { randomInt } from 'node:crypto';
import { mkdir, readdir, readFile, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode, PodwrightError } from '@podwright/contracts';
import { stepsOf } from '../layout';
import { exists, SET_GROUP_ID, setOwnership, type Ownership } from '../machine/files';

export interface ProjectedFile extends Omit<Ownership, 'group'> {
  path: string;
  data: Buffer;
}

// The kubelet's names. Programs that reload their configuration watch for `..data` to be renamed into place.
const CURRENT = '..data';
const NEXT = '..data_tmp';

export function hasFiles(folder: string): Promise<boolean> {
  return exists(join(folder, CURRENT));
}

/**
 * Makes the volume hold these files and no others, so that a reader sees all of one version or all of the next. Each
 * version is a folder behind the link `..data`, and each visible name is a link through that one.
 */
export async function writeAtomically(
  folder: string,
  projected: ProjectedFile[],
  { group, now }: { group?: number; now: number },
): Promise<void> {
  const files = new Map(projected.map((file) => [checkedPath(file.path), file]));
  const visible = new Set([...files.keys()].map((path) => path.split('/', 1)[0]!));
  const present = await readdir(folder, { withFileTypes: true });
  const isUpdate = present.some(({ name }) => name === CURRENT);
  const missing = [...visible].filter((name) => !present.some((entry) => entry.name === name));
  const addLinks = (): Promise<unknown> =>
    Promise.all(missing.map((name) => symlink(`${CURRENT}/${name}`, join(folder, name))));

  let version = isUpdate ? await readlink(join(folder, CURRENT)) : undefined;
  // The first time the links go first, so that a volume with `..data` is complete even if the agent dies here.
  if (!isUpdate) await addLinks();
  if (!version || !(await holds(join(folder, version), files))) {
    version = `..${new Date(now).toISOString().slice(0, 19).replace(/\D/g, '_')}.${randomInt(2 ** 32)}`;
    try {
      await writeVersion(join(folder, version), files, group);
    } catch (error) {
      await rm(join(folder, version), { recursive: true, force: true });
      throw error;
    }
    if (present.some(({ name }) => name === NEXT)) await rm(join(folder, NEXT));
    await symlink(version, join(folder, NEXT));
    await rename(join(folder, NEXT), join(folder, CURRENT));
  }
  if (isUpdate) await addLinks();

  // What is neither a link nor a version is the mount point of another volume.
  const stale = present.filter((entry) =>
    entry.name.startsWith('..')
      ? ![CURRENT, version].includes(entry.name)
      : entry.isSymbolicLink() && !visible.has(entry.name),
  );
  await Promise.all(stale.map(({ name }) => rm(join(folder, name), { recursive: true, force: true })));
}

function checkedPath(path: string): string {
  const what = `The file name ${JSON.stringify(path)}`;
  const clean = stepsOf(path, what).join('/');
  if (clean && !clean.startsWith('..')) return clean;
  throw new PodwrightError('unsafe-path', `${what} must not be empty or start with '..'`);
}

/** Modes come from the pod's spec, and cannot change. */
async function holds(version: string, files: Map<string, ProjectedFile>): Promise<boolean> {
  const isSame = async ([path, { data }]: [string, ProjectedFile]): Promise<boolean> =>
    data.equals(await readFile(join(version, path)));
  try {
    const entries = await readdir(version, { recursive: true, withFileTypes: true });
    if (entries.filter((entry) => entry.isFile()).length !== files.size) return false;
    for (const file of files) if (!(await isSame(file))) return false;
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES')) return false;
    throw error;
  }
}

async function writeVersion(version: string, files: Map<string, ProjectedFile>, group?: number): Promise<void> {
  const folders = new Set(['.']);
  for (const path of files.keys()) {
    for (let parent = dirname(path); !folders.has(parent); parent = dirname(parent)) folders.add(parent);
  }
  for (const path of [...folders].sort((a, b) => a.length - b.length)) {
    await mkdir(join(version, path));
    await setOwnership(join(version, path), { mode: group === undefined ? 0o755 : 0o755 | SET_GROUP_ID, group });
  }
  // One at a time: a ConfigMap may have more keys than the agent has descriptors.
  for (const [path, { data, mode, user }] of files) {
    await writeFile(join(version, path), data, { mode: 0o600 });
    await setOwnership(join(version, path), { mode: (mode & 0o777) | (group === undefined ? 0 : 0o440), user, group });
  }
}
