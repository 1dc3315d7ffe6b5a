import type { CheckpointStore, Log, Plugin, PluginHost } from '@podwright/contracts';
import { listPods } from '../list-pods';
import { createFileStore, removeDrafts } from './store';

/** Keeps each pod's checkpoint in a file of its own under `directory`, which only its owner can read. */
export function fileCheckpoints({ directory }: { directory: string }): Plugin & { checkpoints: CheckpointStore } {
  // An agent may load its checkpoints before or after it starts its plugins.
  let provideLog!: (log: Log) => void;
  const log = new Promise<Log>((resolve) => (provideLog = resolve));
  let provideUids!: (uids: Set<string>) => void;
  const loadedUids = new Promise<Set<string>>((resolve) => (provideUids = resolve));

  const store = createFileStore(directory, (problem) => void log.then((to) => to.warn(problem)));
  return {
    name: 'file-checkpoints',
    checkpoints: {
      ...store,
      async load() {
        const checkpoints = await store.load();
        provideUids(new Set(checkpoints.map(({ pod }) => pod.metadata.uid)));
        return checkpoints;
      },
    },
    async start(host) {
      provideLog(host.log);
      // A draft that stays does no harm.
      await removeDrafts(directory).catch(() => {});
      // A runtime that does not answer is the agent's to report.
      reportMissing(host, loadedUids, directory).catch(() => {});
    },
  };
}

async function reportMissing(host: PluginHost, loadedUids: Promise<Set<string>>, directory: string): Promise<void> {
  const startedAt = host.clock.now();
  const loaded = await loadedUids;
  const pods = await listPods(host);
  const missing = pods
    .filter(({ pod }) => !loaded.has(pod.uid))
    .filter(({ instances }) => instances.some(({ state, createdAt }) => state === 'running' && createdAt < startedAt))
    .map(({ pod }) => `${pod.namespace}/${pod.name}`);
  if (missing.length === 0) return;
  host.log.warn(
    `These running pods have no checkpoint in ${directory}, as after a takeover from the kubelet, so their readiness is taken from their published status: ${missing.join(', ')}`,
  );
}
