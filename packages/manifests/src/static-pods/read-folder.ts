import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { hasCode, type Pod } from '@podwright/contracts';
import { collect } from '../collect';
import { formatDiagnostic } from '../diagnostic';
import { readBounded, unreadableFile } from '../inputs';

/** What editors, patch tools and package managers leave beside a file. The kubelet skips only names with a leading dot. */
const LEFTOVER = /^[.#]|~$|^\d+$|\.(sw[a-p]|swx|te?mp|part|bak|backup|old|orig|rej|save|dpkg-\w+|rpm\w+)$|___jb_\w+$/i;

export interface FolderFile {
  path: string;
  /** Or why it cannot be read. */
  content: Buffer | string;
}

/** By name. A path that does not exist has no files; one that cannot be listed rejects. */
export async function readFolder(root: string): Promise<Map<string, FolderFile>> {
  let paths: string[];
  try {
    paths = (await readdir(root))
      .filter((name) => !LEFTOVER.test(name))
      .sort()
      .map((name) => join(root, name));
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
    paths = [root];
  }
  const files = new Map<string, FolderFile>();
  for (const path of paths) {
    try {
      // Opening a pipe would block.
      if (!(await stat(path)).isFile()) continue;
      files.set(basename(path), { path, content: await readBounded(createReadStream(path)) });
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) continue;
      files.set(basename(path), {
        path,
        content: unreadableFile(path, error).diagnostics.map(formatDiagnostic).join(),
      });
    }
  }
  return files;
}

export type ParsedFile = { pods: Pod[] } | { fault: string };

export async function readPods({ path, content }: FolderFile): Promise<ParsedFile> {
  if (typeof content === 'string') return { fault: content };
  const { parseFile } = await import('../parse-file');
  const contents = parseFile(path, content);
  const { pods, diagnostics, ok } = collect([contents]);
  if (!ok) {
    const errors = diagnostics.filter(({ severity }) => severity === 'error');
    return { fault: errors.slice(0, 5).map(formatDiagnostic).join(' ') };
  }
  if (contents.entries.every((entry) => entry.type === 'pod' && entry.resource.kind === 'Pod')) {
    return { pods: pods.map(({ pod }) => pod) };
  }
  return { fault: `${path} holds an object that is not a Pod. A static pod's file holds Pods alone.` };
}
