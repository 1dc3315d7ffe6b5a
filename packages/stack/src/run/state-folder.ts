import { lstat, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import {
  hasCode,
  messageOf,
  PodwrightError,
  withDeadline,
  type Plugin,
  type PluginHost,
  type RunScope,
} from '@podwright/contracts';
import { detachMounts, forceRemoveTrees, namesIn } from '@podwright/machine';

export interface StateFolder extends Plugin {
  path: string;
}

export interface StateFolderOptions {
  /** Where runs make their folders. */
  parent: string;
  /** The name of the runtime's plugin. */
  backend: string;
  scope: RunScope;
}

const REMOVAL_MS = 60_000;

/**
 * The run's own folder, for its volumes and logs, which goes when the run ends. List it after the runtime: by then the
 * containers of abandoned runs are gone, and it can remove their folders too.
 */
export function stateFolder({ backend, scope, ...options }: StateFolderOptions): StateFolder {
  const parent = resolve(options.parent);
  // Only a run on the same backend knows that nothing uses an abandoned folder any more.
  const prefix = `${encodeURIComponent(backend)}.`;
  const path = join(parent, prefix + scope.id);
  let host: PluginHost;
  let removingAbandoned: Promise<void> | undefined;

  async function removeAbandoned(): Promise<void> {
    for (const name of await namesIn(parent).catch(() => [])) {
      const isLeftOver = name.startsWith(prefix) && (await scope.isAbandoned(name.slice(prefix.length)));
      if (isLeftOver) await removeFolder(join(parent, name), host);
    }
  }

  return {
    name: 'state-folder',
    path,
    async start(given) {
      host = given;
      try {
        await mkdir(parent, { recursive: true });
        await mkdir(path, { mode: 0o700 });
      } catch (cause) {
        const message = `Cannot make a folder in ${parent} (${messageOf(cause)}). Name another with --root-dir.`;
        throw new PodwrightError('invalid-argument', message, { cause });
      }
      removingAbandoned = removeAbandoned();
    },
    async stop() {
      await removingAbandoned;
      await removeFolder(path, host);
    },
  };
}

async function removeFolder(path: string, { clock, log, runtime }: PluginHost): Promise<void> {
  try {
    // Anyone can make a folder of such a name in a parent that is shared.
    const stats = await lstat(path);
    if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid) || stats.mode & 0o077) {
      throw new PodwrightError('unsafe-path', 'it is not a folder that you alone can open');
    }
    await withDeadline({ clock, ms: REMOVAL_MS, what: 'Removing it' }, async (signal) => {
      await detachMounts([path], signal);
      await forceRemoveTrees([path], runtime, signal);
    });
  } catch (error) {
    // Two runs that start together may both go for the same leftovers.
    if (!hasCode(error, 'ENOENT')) log.warn(`Could not remove ${path}: ${messageOf(error)}`);
  }
}
