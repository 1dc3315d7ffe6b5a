import { isAbsolute } from 'node:path';
import { hasCode, PodwrightError, type Volume } from '@podwright/contracts';
import { MAX_PATH } from './layout';
import { kindOfPath, makePath, type PathKind } from './tenant-paths';

type HostPath = NonNullable<Volume['hostPath']>;

interface HostPathType {
  kind: PathKind;
  noun: string;
  create?: 'directory' | 'file';
}

const TYPES = new Map<string, HostPathType>([
  ['Directory', { kind: 'directory', noun: 'directory' }],
  ['DirectoryOrCreate', { kind: 'directory', noun: 'directory', create: 'directory' }],
  ['File', { kind: 'file', noun: 'file' }],
  ['FileOrCreate', { kind: 'file', noun: 'file', create: 'file' }],
  ['Socket', { kind: 'socket', noun: 'socket file' }],
  ['CharDevice', { kind: 'character-device', noun: 'character device' }],
  ['BlockDevice', { kind: 'block-device', noun: 'block device' }],
]);

/** Throws for a `hostPath` that is wrong on any machine. */
export function validateHostPath({ path, type }: HostPath): void {
  if (path.length > MAX_PATH) throw new PodwrightError('limit-exceeded', 'hostPath is longer than a path can be');
  if (!isAbsolute(path) || path.includes('\0') || path.split('/').includes('..')) {
    throw new PodwrightError('unsafe-path', `hostPath ${JSON.stringify(path)} must be absolute, with no '..' in it`);
  }
  if (type && !TYPES.has(type)) {
    throw new PodwrightError('invalid-manifest', `Unknown hostPath type ${type}. Use ${[...TYPES.keys()].join(', ')}`);
  }
}

/** Resolves to the path once it is what its `type` asks for, making it if the type says so. */
export async function checkHostPath(hostPath: HostPath, signal: AbortSignal): Promise<string> {
  validateHostPath(hostPath);
  const { path, type = '' } = hostPath;
  const wanted = TYPES.get(type);
  // With no type anything will do, but it must answer: a runtime that hangs on it holds up other pods too.
  const kind = await kindOfPath(path, signal).catch((error: unknown) => {
    if (wanted || !hasCode(error, 'operation-failed')) throw error;
  });
  if (!kind && wanted?.create) await makePath(path, wanted.create, signal);
  else if (wanted && kind !== wanted.kind) {
    throw new PodwrightError('not-found', `hostPath type check failed: ${path} is not a ${wanted.noun}`);
  }
  return path;
}
