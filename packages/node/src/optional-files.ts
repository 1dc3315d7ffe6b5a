import { readdir, readFile } from 'node:fs/promises';
import { hasCode } from '@podwright/contracts';

/** For a `catch`: a path that is not there gives nothing, and any other fault is passed on. */
export function ifMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
  throw error;
}

/** The names in a folder, which need not exist. */
export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(ifMissing)) ?? [];
}

/** The trimmed text of a file that not every machine has or lets every user read. */
export async function textOrEmpty(file: string): Promise<string> {
  return (await readFile(file, 'utf8').catch(() => '')).trim();
}
