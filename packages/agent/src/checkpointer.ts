import {
  messageOf,
  retryDelay,
  withDeadline,
  type Cancel,
  type Checkpointer,
  type CheckpointStore,
  type Clock,
  type Log,
  type PodCheckpoint,
} from '@podwright/contracts';

/** A disk that takes longer than this holds nothing up. */
const PATIENCE_MS = 2000;
const LONGEST_RETRY_MS = 10_000;

export interface OpenCheckpointer extends Checkpointer {
  load(): Promise<void>;
  /** Finishes the writes under way, and tries those that failed once more. */
  close(): Promise<void>;
}

interface Page {
  /** Absent once the pod has been dropped. */
  checkpoint?: PodCheckpoint;
  /** The last write, and the one that waits for it and will take in every change until it begins. */
  last: Promise<void>;
  next?: Promise<void>;
  failures: number;
  cancelRetry?: Cancel;
}

/** Holds each pod's checkpoint in memory and writes it through. A write that fails stops nothing, and is tried again. */
export function createCheckpointer(store: CheckpointStore | undefined, clock: Clock, log: Log): OpenCheckpointer {
  const pages = new Map<string, Page>();
  const restored: Checkpointer['restored'][number][] = [];
  let isClosed = false;

  async function write(uid: string, page: Page): Promise<void> {
    page.next = undefined;
    page.cancelRetry?.();
    const { checkpoint } = page;
    try {
      await (checkpoint ? store?.save(checkpoint) : store?.remove(uid));
      page.failures = 0;
      if (!page.checkpoint && !page.next) pages.delete(uid);
    } catch (error) {
      if (page.failures++ === 0)
        log.warn('a checkpoint could not be written, and will be tried again', { uid, error: messageOf(error) });
      if (!isClosed)
        page.cancelRetry = clock.after(retryDelay(page.failures, LONGEST_RETRY_MS), () => void flush(uid, page));
    }
  }

  function flush(uid: string, page: Page): Promise<void> {
    if (page.next) return page.next;
    const written = page.last.then(() => write(uid, page));
    page.last = written;
    page.next = withDeadline({ clock, ms: PATIENCE_MS, what: 'a checkpoint' }, () => written).catch(() => {});
    return page.next;
  }

  const newPage = (): Page => ({ last: Promise.resolve(), failures: 0 });

  return {
    restored,
    async load() {
      for (const checkpoint of (await store?.load()) ?? []) {
        pages.set(checkpoint.pod.metadata.uid, { ...newPage(), checkpoint });
        restored.push({ source: checkpoint.source, pod: checkpoint.pod });
      }
    },
    keep(source, pod) {
      const { uid } = pod.metadata;
      const page = pages.get(uid) ?? newPage();
      const isKnown = page.checkpoint !== undefined;
      page.checkpoint = { source, pod, sections: page.checkpoint?.sections ?? {} };
      pages.set(uid, page);
      // A new pod is written with its first section.
      if (isKnown) void flush(uid, page);
    },
    async drop(uid) {
      const page = pages.get(uid);
      if (page) await flush(uid, Object.assign(page, { checkpoint: undefined }));
    },
    section: <T>(owner: string) => ({
      get: (uid: string) => pages.get(uid)?.checkpoint?.sections[owner] as T | undefined,
      async set(uid: string, value: T) {
        const page = pages.get(uid);
        if (!page?.checkpoint || isClosed) return;
        page.checkpoint = { ...page.checkpoint, sections: { ...page.checkpoint.sections, [owner]: value } };
        await flush(uid, page);
      },
    }),
    async close() {
      isClosed = true;
      const finish = async ([uid, page]: [string, Page]): Promise<void> => {
        await withDeadline({ clock, ms: PATIENCE_MS, what: 'a checkpoint' }, () => page.last).catch(() => {});
        if (page.failures > 0) await flush(uid, page);
      };
      await Promise.all([...pages].map(finish));
    },
  };
}
