import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { hasCode, messageOf } from '@podwright/contracts';
import type { FileContents } from './collect';
import { Unreadable } from './diagnostic';
import { formatMiB, limitExceeded, LIMITS } from './limits';

type Chunks = AsyncIterable<Uint8Array | string>;

interface InputFile {
  name: string;
  /** The same for a file that is named twice, as when it is given beside its folder. */
  identity: string;
  open: () => Chunks;
}

export const MANIFEST_NAME = /^[^.].*\.(ya?ml|json)$/is;

/** A folder gives its own manifests, in order of name, and not those of the folders within it: as with kubectl. */
export async function filesOf(input: string, stdin?: Chunks): Promise<InputFile[]> {
  if (input === '-') return [{ name: '<stdin>', identity: '-', open: () => stdin ?? process.stdin }];
  const file = (name: string): InputFile => ({ name, identity: resolve(name), open: () => createReadStream(name) });
  if (!(await stat(input)).isDirectory()) return [file(input)];

  const files: InputFile[] = [];
  for (const name of (await readdir(input)).filter((entry) => MANIFEST_NAME.test(entry)).sort()) {
    // A link that leads nowhere is kept, so that reading it says what is wrong.
    const stats = await stat(join(input, name)).catch(() => undefined);
    if (stats?.isFile() ?? true) files.push(file(join(input, name)));
  }
  if (files.length > 0) return files;
  throw new Unreadable('no-objects', 'this folder has no .yaml, .yml or .json file', {
    fix: 'Folders within it are not read: name them too.',
  });
}

/** Counts as it reads, since a pipe has no size to ask for. */
export async function readBounded(chunks: Chunks): Promise<Buffer> {
  const read: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    size += bytes.length;
    if (size > LIMITS.fileBytes) throw limitExceeded(`the file is over the limit of ${formatMiB(LIMITS.fileBytes)}`);
    read.push(bytes);
  }
  return Buffer.concat(read);
}

export function unreadableFile(file: string, error: unknown): FileContents {
  const { code, message, details } = error instanceof Unreadable ? error : explain(file, error);
  return { file, entries: [], diagnostics: [{ severity: 'error', code, file, message, fix: details.fix }] };
}

function explain(file: string, error: unknown): Unreadable {
  if (hasCode(error, 'ENOENT', 'ENOTDIR')) {
    const fix = /^https?:/.test(file) ? 'Download it first, or pipe it in and pass -.' : 'Check the path.';
    return new Unreadable('unreadable', 'no such file or folder', { fix });
  }
  if (hasCode(error, 'EACCES', 'EPERM')) {
    return new Unreadable('unreadable', 'permission denied', { fix: 'Let this user read it.' });
  }
  return new Unreadable('unreadable', `cannot be read: ${messageOf(error)}`);
}
