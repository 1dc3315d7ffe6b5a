import { readlink, rm } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import type { Instance } from '@podwright/contracts';
import { exists, namesIn, uidOfLogFolder } from '@podwright/machine';

/** The folders named `<namespace>_<name>_<uid>`. Anything else in there is someone else's. */
export async function podLogFolders(podLogsDir: string): Promise<{ uid: string; folder: string }[]> {
  return (await namesIn(podLogsDir)).flatMap((name) => {
    const uid = uidOfLogFolder(name);
    return uid ? [{ uid, folder: join(podLogsDir, name) }] : [];
  });
}

/** Removes the logs of a container's earlier instances that the runtime no longer has, rotated ones included. */
export async function removeSupersededLogs(folder: string, instances: Instance[]): Promise<void> {
  const restarted = new Set(instances.filter(({ attempt }) => attempt > 0).map(({ name }) => name));
  if (restarted.size === 0) return;
  for (const container of await namesIn(folder)) {
    if (!restarted.has(container)) continue;
    const oldest = Math.min(...instances.filter(({ name }) => name === container).map(({ attempt }) => attempt));
    for (const file of await namesIn(join(folder, container))) {
      if (Number(/^(\d+)\.log/.exec(file)?.[1]) < oldest) await rm(join(folder, container, file), { force: true });
    }
  }
}

/** Removes the links into `podLogsDir` that lead nowhere, unless they are of an instance that exists. */
export async function removeDeadLinks(linksDir: string, podLogsDir: string, instanceIds: Set<string>): Promise<void> {
  for (const name of await namesIn(linksDir)) {
    // A live instance's file is missing for a moment while it is rotated.
    if (instanceIds.has(/-([^-]+)\.log$/.exec(name)?.[1] ?? '')) continue;
    const link = join(linksDir, name);
    const target = resolve(dirname(link), await readlink(link).catch(() => link));
    if (target.startsWith(resolve(podLogsDir) + sep) && !(await exists(target))) await rm(link, { force: true });
  }
}
