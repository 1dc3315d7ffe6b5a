import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

// The kernel makes these files from memory. So they are read synchronously, and never wait for one of Node's threads.

/** Nothing if it cannot be read: its cgroup or process is gone, or this kernel lacks it. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const readText = (path: string): string | undefined => ifReadable(() => readFileSync(path, 'utf8'));
export const readLink = (path: string): string | undefined => ifReadable(() => readlinkSync(path));
export const readNames = (folder: string): string[] => ifReadable(() => readdirSync(folder)) ?? [];

export function readNumber(path: string): number | undefined {
  const text = readText(path);
  return text && /^\d/.test(text) ? Number(text) : undefined;
}

/** The words of each line. */
export function readRows(path: string): string[][] {
  const lines = readText(path)?.split('\n') ?? [];
  return lines.filter(Boolean).map((line) => line.trim().split(/\s+/));
}

/** A file whose lines are a name and a number. */
export function readTable(path: string): Record<string, number | undefined> {
  const table: Record<string, number> = {};
  for (const [, name, value] of readText(path)?.matchAll(/^(\S+) +(\d+)/gm) ?? []) table[name!] = Number(value);
  return table;
}
