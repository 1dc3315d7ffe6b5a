import { copyFile, lstat, mkdir, open, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { hasCode, messageOf, type PluginHost } from '@podwright/contracts';
import { parseKeyPair, type KeyPair } from './key-pair';

/** The kubelet's files for one kind of certificate: one for each pair, named by its time, and a link to the newest. */
export interface CertificateStore {
  /** The path of the link. */
  current: string;
  /** Nothing if there is no pair that can be used. */
  read(): Promise<KeyPair | undefined>;
  write(pair: KeyPair): Promise<void>;
}

export function certificateStore(
  directory: string,
  kind: 'client' | 'server',
  { clock, log }: Pick<PluginHost, 'clock' | 'log'>,
): CertificateStore {
  const pathOf = (label: string): string => resolve(directory, `kubelet-${kind}-${label}.pem`);
  const current = pathOf('current');
  let warned = false;

  return {
    current,
    async read() {
      try {
        const text = await readFile(current, 'utf8');
        return parseKeyPair(text, text);
      } catch (error) {
        if (hasCode(error, 'ENOENT') || warned) return undefined;
        warned = true;
        log.warn('Ignoring a stored certificate that cannot be used', { file: current, error: messageOf(error) });
        return undefined;
      }
    },
    async write({ cert, key }) {
      const dated = pathOf(new Date(clock.now()).toISOString().slice(0, 19).replace(/[T:]/g, '-'));
      const updated = pathOf('updated');
      await writePrivately(dated, cert + key);
      await backUp(current);
      await rm(updated, { force: true });
      await symlink(dated, updated);
      await rename(updated, current);
      await syncFolder(directory);
    },
  };
}

/** Only its owner can read it, and it is either whole or as it was, whenever the machine stops. */
export async function writePrivately(path: string, text: string): Promise<void> {
  const temporary = `${path}.tmp`;
  await mkdir(dirname(path), { recursive: true, mode: 0o755 });
  // One that was left behind would keep its mode.
  await rm(temporary, { force: true });
  await writeFile(temporary, text, { mode: 0o600, flag: 'wx', flush: true });
  await rename(temporary, path);
  await syncFolder(dirname(path));
}

/** Copies a regular file that is about to be replaced to `PATH.bak`. What a link points to stays anyway. */
export async function backUp(path: string): Promise<void> {
  if ((await lstat(path).catch(() => undefined))?.isFile()) await copyFile(path, `${path}.bak`);
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
