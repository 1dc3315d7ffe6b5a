import { lstat, mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';

/** This user's own folder among the temporary files. */
export const userFolder = (): string => join(tmpdir(), `podwright-${process.getuid?.() ?? 'user'}`);

/** Where this user's runs and agents listen. Root's does not hang on the session, so `sudo` finds a service's agent. */
export function socketFolder(env: NodeJS.ProcessEnv = process.env): string {
  if (env.PODWRIGHT_SOCKET_DIR) return env.PODWRIGHT_SOCKET_DIR;
  if (process.platform === 'linux' && process.getuid?.() === 0) return '/run/podwright';
  return env.XDG_RUNTIME_DIR ? join(env.XDG_RUNTIME_DIR, 'podwright') : userFolder();
}

/** Anyone can make a folder of a known name in /tmp first, so one that is there is trusted only if it is ours alone. */
export async function checkPrivate(path: string): Promise<void> {
  const stats = await lstat(path);
  const uid = process.getuid?.();
  if (stats.isDirectory() && (uid === undefined || (stats.uid === uid && (stats.mode & 0o077) === 0))) return;
  throw new PodwrightError(
    'unsafe-path',
    `${path} must be a folder that belongs to you and that nobody else can open (mode 0700). Remove it or mend it.`,
  );
}

export async function makePrivate(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
  await checkPrivate(path);
}
