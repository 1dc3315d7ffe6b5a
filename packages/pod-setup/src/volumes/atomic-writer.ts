import { randomInt } from 'node:crypto';
import { mkdir, opendir, readFile, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode, PodwrightError } from '@podwright/contracts';
import { exists, removeTrees } from '@podwright/machine';
import { segmentsOf } from '../layout';
import type { EncodedValue } from '../objects';
import { SET_GROUP_ID, setOwnership, type Ownership } from '../ownership';
import { createPacer } from '../pacing';

export interface ProjectedFile extends EncodedValue, Omit<Ownership, 'group'> {
  path: string;
}

export interface WriteOptions {
  group?: number;
  /** Milliseconds since the epoch, for the version's name. */
  now: number;
  signal: AbortSignal;
}

interface Tree {
  files: Map<string, ProjectedFile>;
  /** Each comes after its parent. */
  folders: Set<string>;
  topNames: Set<string>;
}

// The kubelet's names. Programs that reload their configuration watch for `..data` to be renamed into place.
const CURRENT = '..data';
const NEXT = '..data_tmp';
const ENTRIES_PER_READ = 512;
/** An object holds 1 MiB, but a volume's items may name one key any number of times. */
const MAX_VOLUME_MIB = 256;

export function hasFiles(folder: string): Promise<boolean> {
  return exists(join(folder, CURRENT));
}

/**
 * Makes the volume hold these files and no others, so that a reader sees all of one version or all of the next. Each
 * version is a folder behind the link `..data`, and each visible name is a link through that one. Of two files with
 * the same path, the later counts.
 *
 * It makes one file call at a time, so a map of any size takes one descriptor and one place in the thread pool's queue.
 */
export async function writeAtomically(
  folder: string,
  files: Iterable<ProjectedFile>,
  options: WriteOptions,
): Promise<void> {
  const { now, signal } = options;
  const tree = await treeOf(files, signal);
  const [present, staleLinks, hidden] = [new Set<string>(), [] as string[], new Set<string>()];
  for await (const entry of await opendir(folder, { bufferSize: ENTRIES_PER_READ })) {
    if (entry.name.startsWith('..')) hidden.add(entry.name);
    else if (tree.topNames.has(entry.name)) present.add(entry.name);
    // What is neither a link nor a version is the mount point of another volume.
    else if (entry.isSymbolicLink()) staleLinks.push(entry.name);
  }
  async function addLinks(): Promise<void> {
    for (const name of tree.topNames) {
      signal.throwIfAborted();
      if (!present.has(name)) await symlink(`${CURRENT}/${name}`, join(folder, name));
    }
  }

  const isUpdate = hidden.has(CURRENT);
  let version = isUpdate ? await readlink(join(folder, CURRENT)) : undefined;
  // The first time the links go first, so that a volume with `..data` is complete even if the agent dies here.
  if (!isUpdate) await addLinks();
  if (!version || !(await isUpToDate(join(folder, version), tree, signal))) {
    version = `..${new Date(now).toISOString().slice(0, 19).replace(/\D/g, '_')}.${randomInt(2 ** 32)}`;
    try {
      await writeVersion(join(folder, version), tree, options);
    } catch (error) {
      // After an abort, the next write or the pod's release removes it.
      if (!signal.aborted) await removeTrees([join(folder, version)], signal);
      throw error;
    }
    if (hidden.delete(NEXT)) await rm(join(folder, NEXT));
    await symlink(version, join(folder, NEXT));
    await rename(join(folder, NEXT), join(folder, CURRENT));
  }
  if (isUpdate) await addLinks();

  for (const name of staleLinks) await rm(join(folder, name), { force: true });
  const oldVersions = [...hidden].filter((name) => name !== CURRENT && name !== version);
  if (oldVersions.length > 0)
    await removeTrees(
      oldVersions.map((name) => join(folder, name)),
      signal,
    );
}

/** Throws unless the path stays within a volume, and out of the names that the writer uses. */
export function filePathSegments(path: string): string[] {
  const what = `The file name ${JSON.stringify(path.slice(0, 256))}`;
  const segments = segmentsOf(path, what);
  if (segments[0] && !segments[0].startsWith('..')) return segments;
  throw new PodwrightError('unsafe-path', `${what} must not be empty or start with '..'`);
}

async function treeOf(files: Iterable<ProjectedFile>, signal: AbortSignal): Promise<Tree> {
  const tree: Tree = { files: new Map(), folders: new Set(['.']), topNames: new Set() };
  const pace = createPacer(signal);
  let bytes = 0;
  for (const file of files) {
    await pace();
    bytes += Buffer.byteLength(file.data, file.encoding);
    if (bytes > MAX_VOLUME_MIB * 2 ** 20)
      throw new PodwrightError('invalid-manifest', `Its files come to more than ${MAX_VOLUME_MIB} MiB`);
    const segments = filePathSegments(file.path);
    const path = segments.join('/');
    tree.files.set(path, file);
    tree.topNames.add(segments[0]!);
    const missing: string[] = [];
    for (let parent = dirname(path); !tree.folders.has(parent); parent = dirname(parent)) missing.push(parent);
    for (const parent of missing.reverse()) tree.folders.add(parent);
  }
  return tree;
}

/** Modes come from the pod's spec, and cannot change. */
async function isUpToDate(version: string, { files, folders }: Tree, signal: AbortSignal): Promise<boolean> {
  try {
    let count = 0;
    for (const folder of folders) {
      for await (const entry of await opendir(join(version, folder), { bufferSize: ENTRIES_PER_READ })) {
        if (entry.isFile()) count++;
        else if (!folders.has(join(folder, entry.name))) return false;
      }
    }
    if (count !== files.size) return false;
    for (const [path, { data, encoding }] of files) {
      signal.throwIfAborted();
      if (!(await readFile(join(version, path))).equals(Buffer.from(data, encoding))) return false;
    }
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES')) return false;
    throw error;
  }
}

async function writeVersion(version: string, { files, folders }: Tree, { group, signal }: WriteOptions): Promise<void> {
  for (const path of folders) {
    signal.throwIfAborted();
    await mkdir(join(version, path));
    await setOwnership(join(version, path), { mode: group === undefined ? 0o755 : 0o755 | SET_GROUP_ID, group });
  }
  for (const [path, { data, encoding, mode, user }] of files) {
    signal.throwIfAborted();
    await writeFile(join(version, path), data, { encoding, mode: 0o600 });
    await setOwnership(join(version, path), { mode: (mode & 0o777) | (group === undefined ? 0 : 0o440), user, group });
  }
}
