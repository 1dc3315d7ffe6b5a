import { constants, createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { PodwrightError, type ContainerRequest, type EnvVar } from '@podwright/contracts';
import { localFiles } from '@podwright/machine';
import type { SetupDeps } from '../deps';
import { isOfType, withSubPath } from '../volumes/sub-path';
import { ownFolders } from '../volumes/volume-mounts';

export type FileKeyRef = NonNullable<NonNullable<EnvVar['valueFrom']>['fileKeyRef']>;

const MAX_FILE_BYTES = 256 * 1024;
// A value is the rest of its line, as in Kubernetes 1.34, or in single quotes over any number of lines, as in 1.35.
// A key stops at whatever `^` takes for the end of a line, or a file of such lines would take quadratic time.
const ASSIGNMENT = /^[ \t]*([^\s#=][^=\n\r\u2028\u2029]*)=(?:'([^']*)'|(.*))/gm;

/** The first value of each key. */
export function parseEnvFile(content: string): Map<string, string> {
  const values = new Map<string, string>();
  for (const [, key = '', quoted, plain = ''] of content.matchAll(ASSIGNMENT)) {
    if (!values.has(key)) values.set(key, quoted ?? plain);
  }
  return values;
}

/** Reads the value that an earlier container has left in an emptyDir. */
export async function readFileKey(
  deps: SetupDeps,
  request: ContainerRequest,
  reference: FileKeyRef,
): Promise<string | undefined> {
  const { volumeName, path, key, optional } = reference;
  const what = `The file ${JSON.stringify(path)} of volume "${volumeName}"`;
  const volumePath = request.volumes?.[volumeName]?.hostPath;
  if (!volumePath || !ownFolders(deps, request.pod).has(volumePath)) {
    const rule = 'an emptyDir that is not mounted with Bidirectional propagation';
    throw new PodwrightError('invalid-manifest', `fileKeyRef: the volume "${volumeName}" must be ${rule}`);
  }
  const content = await withSubPath(localFiles, { volumePath, subPath: path, what, create: false }, async (entry) => {
    if (!isOfType(entry.stats, constants.S_IFREG) || entry.stats.size > MAX_FILE_BYTES) {
      throw new PodwrightError(
        'limit-exceeded',
        `${what} must be a regular file of at most ${MAX_FILE_BYTES / 1024} KiB`,
      );
    }
    return text(createReadStream(entry.openPath, { end: MAX_FILE_BYTES }));
  }).catch((error: unknown) => {
    if (optional && error instanceof PodwrightError && error.code === 'not-found') return '';
    throw error;
  });
  const value = parseEnvFile(content).get(key);
  if (value !== undefined || optional) return value;
  throw new PodwrightError('not-found', `environment variable key "${key}" not found in file ${JSON.stringify(path)}`);
}
