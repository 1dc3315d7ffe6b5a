import { rm } from 'node:fs/promises';
import { repeat, type ObservedPod, type Plugin, type PluginHost } from '@podwright/contracts';
import { describePod } from '@podwright/pod-model';
import { listPods } from '../list-pods';
import { attempt } from './attempt';
import { podLogFolders, removeDeadLinks, removeSupersededLogs } from './log-folders';

export interface GarbageCollectionOptions {
  /** Such as `/var/log/pods`. It must be this agent's alone. Without it no log is removed. */
  podLogsDir?: string;
  /** Such as `/var/log/containers`, where links to those logs are. */
  containerLogsDir?: string;
  /** Defaults to a minute. */
  periodMs?: number;
}

// Late enough for the sources to have reported, since nothing is garbage before that.
const FIRST_ROUND_MS = 5000;

/** Removes the containers, sandboxes, folders and logs that no pod owns. It stops no running container. */
export function garbageCollection({ periodMs = 60_000, ...folders }: GarbageCollectionOptions = {}): Plugin {
  let rounds: Promise<void> | undefined;
  return {
    name: 'garbage-collection',
    start(host) {
      const timing = { what: 'Garbage collection', firstMs: Math.min(FIRST_ROUND_MS, periodMs), periodMs };
      const removeOrphans = createOrphanRemoval(host);
      rounds = repeat(host, timing, () => collect(host, folders, removeOrphans));
    },
    stop: () => rounds,
  };
}

type OrphanRemoval = (uids: string[]) => Promise<void>;

/** Each orphan gets one line when it goes, and one for each new reason why it cannot. One that hangs delays no other. */
function createOrphanRemoval(host: PluginHost): OrphanRemoval {
  let warned = new Set<string>();
  return async (uids) => {
    const earlier = warned;
    warned = new Set();
    const warn = (message: string): void => {
      warned.add(message);
      if (!earlier.has(message)) host.log.warn(message);
    };
    const remove = async (uid: string, signal: AbortSignal): Promise<void> => {
      await host.setup.remove(uid, signal);
      host.log.info(`Removed the folder and volumes of the orphaned pod ${uid}`);
    };
    await Promise.all(
      uids.map((uid) => attempt(host, `Removing the folder of pod ${uid}`, (signal) => remove(uid, signal), warn)),
    );
  };
}

async function collect(
  host: PluginHost,
  { podLogsDir, containerLogsDir }: GarbageCollectionOptions,
  removeOrphans: OrphanRemoval,
): Promise<void> {
  const inRuntime = new Map((await listPods(host)).map((observed) => [observed.pod.uid, observed]));
  for (const [uid, observed] of inRuntime) {
    if (!host.pods.isGone(uid) || observed.instances.some(({ state }) => state === 'running')) continue;
    await attempt(host, `Removing the containers of ${describePod(observed.pod)}`, async (signal) => {
      await removeFromRuntime(host, observed, signal);
      inRuntime.delete(uid);
    });
  }

  // Asked before each removal, because a static pod may come back under its UID at any time.
  const isGarbage = (uid: string): boolean => !inRuntime.has(uid) && host.pods.isGone(uid);
  await removeOrphans((await host.setup.list()).filter(isGarbage));

  if (!podLogsDir) return;
  for (const { uid, folder } of await podLogFolders(podLogsDir)) {
    await attempt(host, `Removing logs from ${folder}`, () =>
      isGarbage(uid)
        ? rm(folder, { recursive: true, force: true })
        : removeSupersededLogs(folder, inRuntime.get(uid)?.instances ?? []),
    );
  }
  const instanceIds = new Set([...inRuntime.values()].flatMap(({ instances }) => instances.map(({ id }) => id)));
  if (containerLogsDir) await removeDeadLinks(containerLogsDir, podLogsDir, instanceIds);
}

async function removeFromRuntime(
  { runtime, pods }: PluginHost,
  observed: ObservedPod,
  signal: AbortSignal,
): Promise<void> {
  const isStillGone = (): boolean => pods.isGone(observed.pod.uid);
  for (const { id } of observed.instances) {
    if (isStillGone()) await runtime.removeContainer(id, signal);
  }
  for (const { id } of observed.sandboxes) {
    if (isStillGone()) await runtime.stopSandbox(id, signal);
    if (isStillGone()) await runtime.removeSandbox(id, signal);
  }
}
