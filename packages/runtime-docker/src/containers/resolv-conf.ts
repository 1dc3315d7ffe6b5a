import { chmod, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PodwrightError, type SandboxConfig } from '@podwright/contracts';
import { formatResolvConf } from '@podwright/pod-model';

/** Docker fills any DNS setting that is left empty from the host's, so a pod that has a folder gets a file of its own. */
export function resolvConfOf({ dns, scratchDirectory }: SandboxConfig): string | undefined {
  return dns && scratchDirectory ? join(scratchDirectory, 'resolv.conf') : undefined;
}

export async function writeResolvConf(config: SandboxConfig): Promise<void> {
  const { servers = [], searches = [], options = [] } = config.dns ?? {};
  const broken = [...servers, ...searches, ...options].find((word) => /[\s\0]/.test(word));
  if (broken !== undefined) {
    throw new PodwrightError('invalid-argument', `The DNS setting ${JSON.stringify(broken)} must be one word`);
  }
  const file = resolvConfOf(config);
  if (!file) return;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, formatResolvConf({ servers, searches, options }));
  // Whatever the agent's umask, a container's user must be able to read it.
  await chmod(file, 0o644);
}
