import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PodwrightError, type PodRef } from '@podwright/contracts';
import { fileName, logFolderName, MAX_PATH, podLayout, type PodLayout } from '@podwright/machine';
import type { PodSetupOptions } from './options';

/** The kubelet's paths, with those that only the setup uses. */
export interface Layout extends PodLayout {
  logs: string;
  readyMark(uid: string, kindFolder: string, name: string): string;
  subPath(uid: string, volume: string, container: string, mountIndex: number): string;
  lastRead(uid: string): string;
  userNamespace(uid: string): string;
  terminationFile(uid: string, container: string, attempt: number): string;
  scratch(uid: string): string;
  podLogs(pod: PodRef): string;
}

export function createLayout({ rootDirectory, podLogsDirectory }: PodSetupOptions): Layout {
  const base = podLayout(rootDirectory ?? join(tmpdir(), `podwright-${randomUUID()}`));
  const logs = resolve(podLogsDirectory ?? join(base.root, 'logs'));
  return {
    ...base,
    logs,
    readyMark: (uid, kindFolder, name) => join(base.pluginData(uid, kindFolder), fileName(name), 'ready'),
    subPath: (uid, volume, container, mountIndex) =>
      join(base.subPaths(uid), fileName(volume), fileName(container), String(mountIndex)),
    lastRead: (uid) => join(base.pod(uid), 'podwright-objects.json'),
    userNamespace: (uid) => join(base.pod(uid), 'userns'),
    terminationFile: (uid, container, attempt) =>
      join(base.pod(uid), 'containers', fileName(container), String(attempt)),
    scratch: (uid) => base.pluginData(uid, 'podwright~runtime'),
    podLogs: (pod) => join(logs, logFolderName(pod)),
  };
}

/** The segments of a path that, as written, stays under the folder that it is relative to. */
export function segmentsOf(path: string, what: string): string[] {
  if (path.length > MAX_PATH) throw new PodwrightError('limit-exceeded', `${what} is longer than a path can be`);
  const segments = path.split('/').filter((segment) => segment !== '' && segment !== '.');
  if (!path.startsWith('/') && !path.includes('\0') && !segments.includes('..')) return segments;
  throw new PodwrightError('unsafe-path', `${what} must be a relative path with no '..' in it`);
}
