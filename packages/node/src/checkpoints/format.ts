import { createHash } from 'node:crypto';
import { PodwrightError, type PodCheckpoint } from '@podwright/contracts';

const FORMAT = 1;

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** A UID is someone else's text, so only one that is plain on every file system names its own file. */
export function fileNameOf(uid: string): string {
  return /^[a-z0-9][a-z0-9-]{0,127}$/.test(uid) ? `${uid}.json` : `_${sha256(JSON.stringify(uid))}.json`;
}

/** Release 0.1 takes every `.json` file in the folder for a pod's, and would set this one aside. */
export const NODE_STATE_FILE = 'node-state';

/** What plugins keep about the node, by owner. */
export type NodeSections = Record<string, unknown>;

export function encodeCheckpoint(checkpoint: PodCheckpoint | NodeSections): string {
  const json = JSON.stringify(checkpoint);
  return `{"format":${FORMAT},"sha256":"${sha256(json)}","checkpoint":${json}}\n`;
}

export const decodeCheckpoint = (text: string): PodCheckpoint => decode(text, isCheckpoint);
export const decodeNodeState = (text: string): NodeSections =>
  decode(text, (value): value is NodeSections => value instanceof Object);

/** Throws `unsupported` for a newer format, and `corrupt-data` for anything else that `encodeCheckpoint` did not write. */
function decode<T>(text: string, hasShape: (value: unknown) => value is T): T {
  let envelope: { format?: unknown; sha256?: unknown; checkpoint?: unknown };
  let json: string;
  try {
    envelope = Object(JSON.parse(text)) as typeof envelope;
    json = JSON.stringify(envelope.checkpoint ?? null);
  } catch {
    throw new PodwrightError('corrupt-data', 'it is cut off, or is not JSON');
  }
  const { format, checkpoint } = envelope;
  if (typeof format === 'number' && format > FORMAT) {
    throw new PodwrightError('unsupported', `it has format ${format}, and this version reads format ${FORMAT}`);
  }
  if (format !== FORMAT || !hasShape(checkpoint)) throw new PodwrightError('corrupt-data', 'it is not a checkpoint');
  if (envelope.sha256 !== sha256(json)) throw new PodwrightError('corrupt-data', 'it does not match its checksum');
  return checkpoint;
}

function isCheckpoint(value: unknown): value is PodCheckpoint {
  const { source, pod, sections } = Object(value) as Partial<PodCheckpoint>;
  return (
    typeof source === 'string' &&
    typeof pod?.metadata?.uid === 'string' &&
    Array.isArray(pod.spec?.containers) &&
    sections instanceof Object
  );
}
