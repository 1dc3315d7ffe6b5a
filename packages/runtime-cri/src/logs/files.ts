import { mkdir, readdir, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { ContainerStatus } from '../generated/cri';
import { LABEL } from '../labels';

// Errors are ignored here, so that a log link or file never fails a container's start or removal.

const MAX_FILE_NAME = 255;

function linkPath({ id, labels }: ContainerStatus, directory: string): string {
  const name = `${labels[LABEL.podName]}_${labels[LABEL.podNamespace]}_${labels[LABEL.containerName]}-${id}`;
  return join(directory, `${basename(name).slice(0, MAX_FILE_NAME - '.log'.length)}.log`);
}

export async function linkLog(status: ContainerStatus, directory: string): Promise<void> {
  if (!status.logPath) return;
  await mkdir(directory, { recursive: true, mode: 0o755 })
    .then(() => symlink(status.logPath, linkPath(status, directory)))
    .catch(() => {});
}

/** Removes a container's log, the files that it was rotated into, and the link to it. */
export async function removeLogs(status: ContainerStatus, linkDirectory?: string): Promise<void> {
  if (!status.logPath) return;
  const [folder, log] = [dirname(status.logPath), basename(status.logPath)];
  const names = await readdir(folder).catch(() => []);
  const paths = names.filter((name) => name === log || name.startsWith(`${log}.`)).map((name) => join(folder, name));
  if (linkDirectory) paths.push(linkPath(status, linkDirectory));
  await Promise.allSettled(paths.map((path) => rm(path)));
}
