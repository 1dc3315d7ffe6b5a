import { readFile } from 'node:fs/promises';

/** The trimmed text of a file that not every machine has or lets every user read. */
export async function textOrEmpty(file: string): Promise<string> {
  return (await readFile(file, 'utf8').catch(() => '')).trim();
}
