import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { exists, ignoreMissing, namesIn } from '@podwright/machine';

export interface Rotation {
  file: string;
  maxBytes: number;
  maxFiles: number;
  /** Milliseconds since the epoch, for the rotated file's name. */
  now: number;
  /** Has the writer open `file` anew. */
  reopen: () => Promise<void>;
}

/** Rotates a log that has reached its size, to the kubelet's names: `0.log.20300101-120000`, then the same with `.gz`. */
export async function rotateIfFull({ file, maxBytes, maxFiles, now, reopen }: Rotation): Promise<void> {
  const size = (await stat(file).catch(ignoreMissing))?.size;
  // An agent died between the rename and the reopening, or someone removed the file.
  if (size === undefined) return reopen();
  if (size < maxBytes) return;

  const rotated = `${file}.${new Date(now).toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}`;
  // Twice in one second would overwrite the first.
  if ((await exists(rotated)) || (await exists(`${rotated}.gz`))) return;
  await rename(file, rotated);
  try {
    await reopen();
  } catch (error) {
    // A call that failed may have taken effect all the same.
    if (!(await exists(file))) await rename(rotated, file);
    throw error;
  }
  await pruneAndCompress(file, rotated, maxFiles - 2);
}

/** The newest rotated file stays plain, for a reader that is still in it. */
async function pruneAndCompress(file: string, newest: string, keep: number): Promise<void> {
  const siblings = (await namesIn(dirname(file)))
    .filter((name) => name.startsWith(`${basename(file)}.`))
    .map((name) => join(dirname(file), name))
    .filter((path) => path !== newest)
    .sort()
    .reverse();
  const isLeftOver = (path: string): boolean => path.endsWith('.tmp') || siblings.includes(`${path}.gz`);
  const kept = siblings.filter((path) => !isLeftOver(path)).slice(0, keep);
  for (const path of siblings) if (!kept.includes(path)) await rm(path, { force: true });
  for (const path of kept) if (!path.endsWith('.gz')) await compress(path);
}

async function compress(file: string): Promise<void> {
  const { createGzip } = await import('node:zlib');
  await pipeline(createReadStream(file), createGzip(), createWriteStream(`${file}.tmp`, { mode: 0o640 }));
  await rename(`${file}.tmp`, `${file}.gz`);
  await rm(file);
}
