import { randomBytes } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, messageOf, PodwrightError, type CheckpointStore, type PodCheckpoint } from '@podwright/contracts';
import { namesIn } from '@podwright/machine';
import { decodeCheckpoint, decodeNodeState, encodeCheckpoint, fileNameOf, NODE_STATE_FILE } from './format';

/**
 * One file a pod, replaced by a rename. Nothing is flushed to the disk, which would put its latency before every
 * status: only a crash of the machine can tear a file, the checksum shows it, and the containers have died too.
 */
export function createFileStore(directory: string, report: (problem: string) => void): CheckpointStore {
  // The files that this store has read or written, and so may replace.
  const known = new Set<string>();

  /** Rejects only if the file can be neither trusted nor moved away. */
  async function readOrSetAside<T>(name: string, decode: (text: string, name: string) => T): Promise<T | undefined> {
    const file = join(directory, name);
    let checkpoint: T | undefined;
    try {
      checkpoint = decode(await readFile(file, 'utf8'), name);
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) return void known.add(name);
      const aside = `${file}.set-aside-${randomBytes(4).toString('hex')}`;
      await rename(file, aside);
      report(`The checkpoint ${file} cannot be used: ${messageOf(error)}. It is kept as ${aside}.`);
    }
    known.add(name);
    return checkpoint;
  }

  async function replace(file: string, text: string): Promise<void> {
    const draft = `${file}.tmp`;
    try {
      await writeFile(draft, text, { mode: 0o600 }).catch(async (error: unknown) => {
        if (!hasCode(error, 'ENOENT')) throw error;
        await mkdir(directory, { recursive: true, mode: 0o700 });
        await writeFile(draft, text, { mode: 0o600 });
      });
      await rename(draft, file);
    } catch (cause) {
      await rm(draft, { force: true }).catch(() => {});
      throw new PodwrightError('operation-failed', `Cannot write ${file}: ${messageOf(cause)}`, { cause });
    }
  }

  return {
    async load() {
      const checkpoints: PodCheckpoint[] = [];
      const names = await namesIn(directory).catch((error: unknown) =>
        report(`No checkpoint can be read: ${messageOf(error)}`),
      );
      for (const name of names ?? []) {
        try {
          const checkpoint = name.endsWith('.json') && (await readOrSetAside(name, decodeOwn));
          if (checkpoint) checkpoints.push(checkpoint);
        } catch (error) {
          report(`The checkpoint ${join(directory, name)} can be neither used nor set aside: ${messageOf(error)}`);
        }
      }
      return checkpoints;
    },
    async save(checkpoint) {
      const name = fileNameOf(checkpoint.pod.metadata.uid);
      const text = encodeCheckpoint(checkpoint);
      if (!known.has(name)) await readOrSetAside(name, decodeOwn);
      await replace(join(directory, name), text);
    },
    async remove(uid) {
      const name = fileNameOf(uid);
      if (!known.has(name)) await readOrSetAside(name, decodeOwn);
      await rm(join(directory, name), { force: true });
      known.delete(name);
    },
    async loadNodeState() {
      const sections = await readOrSetAside(NODE_STATE_FILE, decodeNodeState).catch((error: unknown) =>
        report(`The node's state in ${directory} can be neither used nor set aside: ${messageOf(error)}`),
      );
      return sections ?? {};
    },
    async saveNodeState(sections) {
      const text = encodeCheckpoint(sections);
      if (!known.has(NODE_STATE_FILE)) await readOrSetAside(NODE_STATE_FILE, decodeNodeState);
      await replace(join(directory, NODE_STATE_FILE), text);
    },
  };
}

/** A pod's checkpoint, if it has one that can be used. It changes and reports nothing. */
export function peekCheckpoint(directory: string, uid: string): Promise<PodCheckpoint | undefined> {
  return readFile(join(directory, fileNameOf(uid)), 'utf8')
    .then(decodeCheckpoint)
    .catch(() => undefined);
}

/** Removes what an agent was writing when it died. Only the agent that holds the folder may: another's may be live. */
export async function removeDrafts(directory: string): Promise<void> {
  const drafts = (await namesIn(directory)).filter(
    (name) => name.endsWith('.json.tmp') || name === `${NODE_STATE_FILE}.tmp`,
  );
  await Promise.all(drafts.map((name) => rm(join(directory, name), { force: true })));
}

function decodeOwn(text: string, name: string): PodCheckpoint {
  const checkpoint = decodeCheckpoint(text);
  if (fileNameOf(checkpoint.pod.metadata.uid) === name) return checkpoint;
  throw new PodwrightError('corrupt-data', 'it is about another pod than its name says');
}
