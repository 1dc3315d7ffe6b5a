import { readFile } from 'node:fs/promises';
import { ignoreMissing } from './files';

/** The files and partitions that the machine swaps to. */
export async function swapDevices(): Promise<string[]> {
  const [, ...rows] = ((await readFile('/proc/swaps', 'utf8').catch(ignoreMissing)) ?? '').split('\n');
  return rows.flatMap((row) => /^\S+/.exec(row) ?? []);
}
