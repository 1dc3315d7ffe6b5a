import { constants } from 'node:fs';
import { open, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ContainerRequest, Instance } from '@podwright/contracts';
import { ignoreMissing, makePrivateFolder } from '@podwright/machine';
import type { Layout } from '../layout';
import { writeWithMode } from '../ownership';

const MAX_BYTES = 4096;
/** The new instance's, and those of the two that a status can still show. */
const FILES_KEPT = 3;

/** Resolves to the path of an empty file that any user of the container may write. */
export async function makeTerminationFile(
  layout: Layout,
  { pod, container, attempt }: ContainerRequest,
): Promise<string> {
  const fileOf = (instance: number): string => layout.terminationFile(pod.metadata.uid, container.name, instance);
  await makePrivateFolder(dirname(fileOf(attempt)));
  await writeWithMode(fileOf(attempt), '', 0o666);
  if (attempt >= FILES_KEPT) await unlink(fileOf(attempt - FILES_KEPT)).catch(ignoreMissing);
  return fileOf(attempt);
}

export async function readTerminationMessage({ terminationMessageFile }: Instance): Promise<string> {
  if (!terminationMessageFile) return '';
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = await open(terminationMessageFile, flags).catch(() => undefined);
  if (!file) return '';
  try {
    const stats = await file.stat();
    const length = stats.isFile() ? Math.min(stats.size, MAX_BYTES) : 0;
    if (length === 0) return '';
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, stats.size - length);
    const text = buffer.toString('utf8', 0, bytesRead);
    // The cut may fall within a character.
    return stats.size > length ? text.replace(/^\uFFFD{1,3}/, '') : text;
  } finally {
    await file.close();
  }
}
