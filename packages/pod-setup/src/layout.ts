import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PodwrightError, type PodRef } from '@podwright/contracts';
import type { PodSetupOptions } from './options';

/** Where things are on disk. These are the kubelet's paths, so that either agent finds what the other left. */
export interface Layout {
  root: string;
  pods: string;
  logs: string;
  pod(uid: string): string;
  volume(uid: string, folder: string, name: string): string;
  readyMark(uid: string, folder: string, name: string): string;
  subPath(uid: string, volume: string, container: string, mountIndex: number): string;
  hostsFile(uid: string): string;
  lastRead(uid: string): string;
  terminationFile(uid: string, container: string, attempt: number): string;
  scratch(uid: string): string;
  podLogs(pod: PodRef): string;
}

export function createLayout({ rootDirectory, podLogsDirectory }: PodSetupOptions): Layout {
  const root = resolve(rootDirectory ?? join(tmpdir(), `podwright-${randomUUID()}`));
  const pods = join(root, 'pods');
  const logs = resolve(podLogsDirectory ?? join(root, 'logs'));
  const pod = (uid: string): string => join(pods, fileName(uid));
  return {
    root,
    pods,
    logs,
    pod,
    volume: (uid, folder, name) => join(pod(uid), 'volumes', fileName(folder), fileName(name)),
    readyMark: (uid, folder, name) => join(pod(uid), 'plugins', folder, fileName(name), 'ready'),
    subPath: (uid, volume, container, mountIndex) =>
      join(pod(uid), 'volume-subpaths', fileName(volume), fileName(container), String(mountIndex)),
    hostsFile: (uid) => join(pod(uid), 'etc-hosts'),
    lastRead: (uid) => join(pod(uid), 'podwright-objects.json'),
    terminationFile: (uid, container, attempt) => join(pod(uid), 'containers', fileName(container), String(attempt)),
    scratch: (uid) => join(pod(uid), 'plugins', 'podwright~runtime'),
    podLogs: ({ namespace, name, uid }) => join(logs, fileName(`${namespace}_${name}_${uid}`)),
  };
}

/** Gives the name back if it is one step of a path. A source need not have validated its pods. */
export function fileName(name: string): string {
  if (!/^\.{0,2}$|[/\0]/.test(name)) return name;
  throw new PodwrightError('unsafe-path', `${JSON.stringify(name)} cannot name a folder. Use letters, digits and '-'`);
}

/** The steps of a path that, as written, stays under the folder that it is relative to. */
export function stepsOf(path: string, what: string): string[] {
  const steps = path.split('/').filter((step) => step !== '' && step !== '.');
  if (!path.startsWith('/') && !path.includes('\0') && !steps.includes('..')) return steps;
  throw new PodwrightError('unsafe-path', `${what} must be a relative path with no '..' in it`);
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}
