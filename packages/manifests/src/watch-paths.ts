import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep, type Clock } from '@podwright/contracts';
import { MANIFEST_NAME } from './inputs';

/** Calls back after each change, one call at a time, and resolves once the signal aborts. */
type FollowPaths = (onChange: () => Promise<void>, signal: AbortSignal) => Promise<void>;

const POLL_MS = 150;

/**
 * Notes how the files and folders are now, so call it before reading them. It polls, because events are lost on shared
 * folders, and for a file that an editor replaces.
 */
export async function watchPaths(paths: string[], clock: Clock): Promise<FollowPaths> {
  const read = async (): Promise<string> => (await Promise.all(paths.map(versionOf))).join('\n');
  let applied = await read();
  return async (onChange, signal) => {
    let last = applied;
    while (
      await sleep(clock, POLL_MS, signal).then(
        () => true,
        () => false,
      )
    ) {
      const before = last;
      last = await read();
      // A save may take several writes, so the files must have stood still for a moment.
      if (last !== before || last === applied) continue;
      applied = last;
      await onChange();
    }
  };
}

async function versionOf(path: string): Promise<string> {
  const names = await readdir(path).catch(() => undefined);
  const files = names?.filter((name) => MANIFEST_NAME.test(name)).map((name) => join(path, name)) ?? [path];
  const versions = files.sort().map(async (file) => {
    const stats = await stat(file).catch(() => undefined);
    return [file, stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join();
  });
  return (await Promise.all(versions)).join('\n');
}
