import { nextTick } from 'node:process';
import { isDeepStrictEqual } from 'node:util';
import {
  messageOf,
  retryDelay,
  withDeadline,
  type Cancel,
  type Checkpointer,
  type CheckpointStore,
  type Clock,
  type Log,
  type NodeState,
  type PluginState,
  type PodCheckpoint,
} from '@podwright/contracts';

/** Nothing waits longer than this for a slow disk. */
const WRITE_TIMEOUT_MS = 2000;
const LONGEST_RETRY_MS = 10_000;

export interface OpenCheckpointer extends Checkpointer {
  section<T>(owner: string): PluginState<T>;
  nodeSection(owner: string): NodeState;
  /** Resolves once what has been set so far for the pod, and for the node, is stored or has failed to be. */
  stored(uid: string): Promise<void>;
  load(): Promise<void>;
  /** Finishes the writes under way, and tries those that failed once more. */
  close(): Promise<void>;
}

/** The writes of one checkpoint. They do not overlap. */
interface WriteQueue {
  uid?: string;
  write(): Promise<void> | undefined;
  last: Promise<void>;
  /** Settles with `last`, or at the timeout. */
  awaited?: Promise<void>;
  /** Whether `last` has yet to begin, and so will include every change made until then. */
  isQueued?: boolean;
  failures: number;
  cancelRetry?: Cancel;
}

/** Holds the checkpoints in memory and writes them through. A write that fails stops nothing, and is tried again. */
export function createCheckpointer(store: CheckpointStore | undefined, clock: Clock, log: Log): OpenCheckpointer {
  const checkpoints = new Map<string, PodCheckpoint>();
  const queues = new Map<string, WriteQueue>();
  const restored: Checkpointer['restored'][number][] = [];
  let nodeSections: Record<string, unknown> = {};
  const nodeQueue: WriteQueue = {
    write: () => store?.saveNodeState?.(nodeSections),
    last: Promise.resolve(),
    failures: 0,
  };
  let isClosed = false;

  const inTime = (written: Promise<void>): Promise<void> =>
    withDeadline({ clock, ms: WRITE_TIMEOUT_MS, what: 'a checkpoint' }, () => written).catch(() => {});

  async function write(queue: WriteQueue): Promise<void> {
    const { uid } = queue;
    // One event often makes several changes, a few promises apart. A tick comes once all promise callbacks have run.
    await new Promise((resolve) => nextTick(resolve));
    queue.isQueued = false;
    queue.cancelRetry?.();
    try {
      await queue.write();
      queue.failures = 0;
      if (uid !== undefined && !checkpoints.has(uid) && !queue.isQueued) queues.delete(uid);
    } catch (error) {
      if (queue.failures++ === 0)
        log.warn('a checkpoint could not be written, and will be tried again', { uid, error: messageOf(error) });
      if (!isClosed)
        queue.cancelRetry = clock.after(retryDelay(queue.failures, LONGEST_RETRY_MS), () => void flush(queue));
    }
  }

  async function flush(queue: WriteQueue): Promise<void> {
    if (!queue.isQueued) {
      queue.isQueued = true;
      queue.last = queue.last.then(() => write(queue));
      queue.awaited = inTime(queue.last);
    }
    await queue.awaited;
  }

  function flushPod(uid: string): Promise<void> {
    const write = (): Promise<void> | undefined => {
      const checkpoint = checkpoints.get(uid);
      return checkpoint ? store?.save(checkpoint) : store?.remove(uid);
    };
    if (!queues.has(uid)) queues.set(uid, { uid, write, last: Promise.resolve(), failures: 0 });
    return flush(queues.get(uid)!);
  }

  return {
    restored,
    async load() {
      for (const checkpoint of (await store?.load()) ?? []) {
        checkpoints.set(checkpoint.pod.metadata.uid, checkpoint);
        restored.push({ source: checkpoint.source, pod: checkpoint.pod });
      }
      nodeSections = (await store?.loadNodeState?.()) ?? {};
    },
    keep(source, pod) {
      const { uid } = pod.metadata;
      const known = checkpoints.get(uid);
      checkpoints.set(uid, { source, pod, sections: known?.sections ?? {} });
      // A new pod is written with its first section.
      if (known && !(known.source === source && isDeepStrictEqual(known.pod, pod))) void flushPod(uid);
    },
    async drop(uid) {
      if (checkpoints.delete(uid) || queues.has(uid)) await flushPod(uid);
    },
    section: <T>(owner: string) => ({
      get: (uid: string) => checkpoints.get(uid)?.sections[owner] as T | undefined,
      uids: () => [...checkpoints].flatMap(([uid, { sections }]) => (sections[owner] === undefined ? [] : uid)),
      async set(uid: string, value: T) {
        const checkpoint = checkpoints.get(uid);
        if (!checkpoint || isClosed) return;
        checkpoints.set(uid, { ...checkpoint, sections: { ...checkpoint.sections, [owner]: value } });
        await flushPod(uid);
      },
    }),
    nodeSection: (owner) => ({
      get: () => nodeSections[owner],
      async set(value) {
        if (isClosed) return;
        if (store && !store.saveNodeState && !(owner in nodeSections))
          log.warn('the checkpoint store has no saveNodeState, so this state will not outlive the agent', { owner });
        nodeSections = { ...nodeSections, [owner]: value };
        await flush(nodeQueue);
      },
    }),
    async stored(uid) {
      await Promise.all([queues.get(uid)?.awaited, nodeQueue.awaited]);
    },
    async close() {
      isClosed = true;
      const finish = async (queue: WriteQueue): Promise<void> => {
        await inTime(queue.last);
        if (queue.failures > 0) await flush(queue);
      };
      await Promise.all([...queues.values(), nodeQueue].map(finish));
    },
  };
}
