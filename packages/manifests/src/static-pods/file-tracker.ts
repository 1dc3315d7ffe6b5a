import { isDeepStrictEqual } from 'node:util';
import type { Clock, Log, Pod } from '@podwright/contracts';
import { readPods, type FolderFile, type ParsedFile } from './read-folder';
import { fileOf, nameOf, seenAtOf, toStaticPod } from './static-pod';

/** How long a file must stay changed, or stay away, before a running pod is stopped for it. Editors save in steps. */
const SETTLE_MS = 500;
/** The same, for a file that has only lost its last lines: a copy that has stalled looks just like that. */
const TRUNCATED_SETTLE_MS = 20_000;

interface FileRecord {
  /** The last that the file gave without a fault, and the bytes that gave them. */
  pods: Pod[];
  accepted?: Buffer;
  /** What the file holds now, which is nothing if it is gone, and what is to come of that. */
  content?: FolderFile['content'];
  next?: { pods: Pod[]; at: number };
}

export interface DesiredPods {
  pods: Pod[];
  /** When a change that is being held back falls due. */
  nextChangeInMs: number;
  /** Whether a file has never been read without a fault, so that nobody knows which pod it stands for. */
  hasUnknownFile: boolean;
}

export interface FileTracker {
  /** Takes the files of one scan. */
  update(files: Map<string, FolderFile>): Promise<DesiredPods>;
}

interface FileTrackerOptions {
  nodeName: string;
  clock: Clock;
  log: Log;
  /** The static pods that an earlier agent ran. */
  restored: Pod[];
}

/** Decides which pods a folder's files stand for, so that no accident of saving one stops a pod. */
export function createFileTracker({ nodeName, clock, log, restored }: FileTrackerOptions): FileTracker {
  const records = new Map<string, FileRecord>();
  const recordOf = (file: string): FileRecord => records.get(file) ?? records.set(file, { pods: [] }).get(file)!;
  // An agent that died while it was replacing a pod leaves both, and the later is the one that its file stood for.
  const oldestFirst = restored.toSorted((a, b) => seenAtOf(a) - seenAtOf(b));
  let running = new Map(oldestFirst.map((pod) => [nameOf(pod.metadata), pod]));
  for (const pod of running.values()) {
    const record = recordOf(fileOf(pod) ?? '');
    record.pods.push(pod);
    record.content = 'not read yet';
  }
  let shadowed = new Set<Pod>();

  function scheduleChange(file: string, record: FileRecord, parsed: ParsedFile): void {
    record.next = undefined;
    const refuse = (fault: string): void =>
      log.warn(`${fault} ${record.pods.length > 0 ? 'The pod runs on as it was.' : 'No pod is started for it.'}`);
    if ('fault' in parsed) return refuse(parsed.fault);

    const pods = parsed.pods.map((pod) => toStaticPod(pod, { nodeName, file, seenAt: clock.now() }));
    const stopsNone = record.pods.every((old) => pods.some((pod) => pod.metadata.uid === old.metadata.uid));
    const truncation = truncationOf(record);
    if (!stopsNone && truncation === 'mid-line') {
      return refuse(
        `${file} looks half written: it is cut off within a line. If it is whole, end it with a line break.`,
      );
    }
    record.next = { pods, at: clock.monotonic() + (stopsNone ? 0 : truncation ? TRUNCATED_SETTLE_MS : SETTLE_MS) };
  }

  /** Of two files that name the same pod, the one that is running keeps it. */
  function selectPods(): Pod[] {
    const chosen = new Map<string, Pod>();
    const all = [...records.values()].flatMap(({ pods }) => pods);
    const isRunning = (pod: Pod): boolean => fileOf(running.get(nameOf(pod.metadata))) === fileOf(pod);
    const duplicates = new Set<Pod>();
    for (const pod of [...all.filter(isRunning), ...all.filter((each) => !isRunning(each))]) {
      const first = chosen.get(nameOf(pod.metadata));
      const current = running.get(nameOf(pod.metadata));
      // The same pod keeps the time at which it was first seen.
      const same = current?.metadata.uid === pod.metadata.uid && isRunning(pod);
      if (!first) chosen.set(nameOf(pod.metadata), same ? current : pod);
      else duplicates.add(pod);
      if (first && !shadowed.has(pod) && first.metadata.uid !== pod.metadata.uid) {
        log.warn(
          `${fileOf(pod)} is not used: ${fileOf(first)} already defines ${nameOf(pod.metadata)}. Remove one of them.`,
        );
      }
    }
    running = chosen;
    shadowed = duplicates;
    return [...chosen.values()];
  }

  return {
    async update(files) {
      let nextChangeInMs = Infinity;
      for (const name of new Set([...records.keys(), ...files.keys()])) {
        const [record, file] = [recordOf(name), files.get(name)];
        if (!isDeepStrictEqual(record.content, file?.content)) {
          const parsed = file ? await readPods(file) : { pods: [] };
          record.content = file?.content;
          scheduleChange(name, record, parsed);
        }
        if (!record.next) continue;
        const waitMs = record.next.at - clock.monotonic();
        if (waitMs > 0) nextChangeInMs = Math.min(nextChangeInMs, waitMs);
        else if (file)
          records.set(name, { pods: record.next.pods, content: file.content, accepted: file.content as Buffer });
        else records.delete(name);
      }
      const hasUnknownFile = [...records.values()].some(({ pods }) => pods.length === 0);
      return { pods: selectPods(), nextChangeInMs, hasUnknownFile };
    },
  };
}

/** Where the file is truncated, if it is. What is left is often a valid pod. */
function truncationOf({ accepted, content }: FileRecord): 'mid-line' | 'between-lines' | undefined {
  if (!accepted || !Buffer.isBuffer(content) || !accepted.subarray(0, content.length).equals(content)) return undefined;
  return content.at(-1) === '\n'.charCodeAt(0) ? 'between-lines' : 'mid-line';
}
