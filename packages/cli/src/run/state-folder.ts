import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  hasCode,
  messageOf,
  PodwrightError,
  withDeadline,
  type Plugin,
  type PluginHost,
  type RunScope,
} from '@podwright/contracts';
import { createPodSetup } from '@podwright/pod-setup';
import { checkPrivate, makePrivate, userFolder } from '../control/private-folder';

export interface StateFolder extends Plugin {
  path: string;
}

const REMOVAL_MS = 60_000;

/**
 * The run's own folder, for its volumes and logs, which goes when the run ends. List it after the runtime: by then the
 * containers of abandoned runs are gone, and it can remove their folders too.
 */
export function stateFolder(options: { parent?: string; backend: string; scope: RunScope }): StateFolder {
  const { parent = userFolder(), backend, scope } = options;
  // Only a run on the same backend knows that nothing uses an abandoned folder any more.
  const prefix = `${encodeURIComponent(backend)}.`;
  const path = join(parent, prefix + scope.id);
  let host: PluginHost;
  let sweeping: Promise<void> | undefined;

  const sweep = async (): Promise<void> => {
    for (const name of await readdir(parent).catch(() => [])) {
      const isLeftOver = name.startsWith(prefix) && (await scope.isAbandoned(name.slice(prefix.length)));
      if (isLeftOver) await removeFolder(join(parent, name), host);
    }
  };

  return {
    name: 'state-folder',
    path,
    async start(given) {
      host = given;
      if (!options.parent) await makePrivate(parent);
      try {
        await mkdir(parent, { recursive: true });
        await mkdir(path, { mode: 0o700 });
      } catch (cause) {
        const message = `Cannot make a folder in ${parent} (${messageOf(cause)}). Name another with --root-dir.`;
        throw new PodwrightError('invalid-argument', message, { cause });
      }
      sweeping = sweep();
    },
    async stop() {
      await sweeping;
      await removeFolder(path, host);
    },
  };
}

/** Pods' folders may hold mounts and other users' files, so the pod setup takes each apart first. */
async function removeFolder(path: string, { node, clock, log, runtime, recordEvent }: PluginHost): Promise<void> {
  try {
    await checkPrivate(path);
    await withDeadline({ clock, ms: REMOVAL_MS, what: 'Removing it' }, async (signal) => {
      const context = { node, clock, log, runtime, recordEvent, signal, volumeKinds: {} };
      const setup = createPodSetup(context, { rootDirectory: path });
      for (const uid of await setup.list()) await setup.remove(uid, signal);
      await rm(path, { recursive: true, force: true });
    });
  } catch (error) {
    // Two runs that start together may both go for the same leftovers.
    if (!hasCode(error, 'ENOENT')) log.warn(`Could not remove ${path}: ${messageOf(error)}`);
  }
}
