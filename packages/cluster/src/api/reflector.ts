import { onAbort, PodwrightError, sleep, type ObjectMeta } from '@podwright/contracts';
import { createScope, noteFailure, type Scope } from '../scope';
import { ApiError, hasStatus } from './api-error';
import type { Api } from './client';

const LIST_TIMEOUT_MS = 30_000;
/** A watch that ends sooner counts as failed, so that a server which hangs up at once is not hammered. */
const STEADY_MS = 1000;

export interface ApiObject {
  metadata: ObjectMeta & { managedFields?: unknown };
}

export interface ReflectorOptions<T> {
  /** Of a collection. */
  path: string;
  fieldSelector?: string;
  /** Everything that there is: at first, and whenever events may have been missed. */
  replace(objects: T[], resourceVersion: string): void;
  put(object: T): void;
  remove(object: T): void;
}

export interface Reflector {
  /** Resolves if there has been a list. Otherwise it has one tried now, and settles as that does. */
  listed(signal: AbortSignal): Promise<void>;
}

type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T }
  | { type: 'ERROR'; object: { code?: number; message?: string } };

/** Lists a collection and follows its changes until the scope ends, through any failure. */
export function startReflector<T extends ApiObject>(api: Api, scope: Scope, options: ReflectorOptions<T>): Reflector {
  const { clock, log, signal } = scope;
  const { path, fieldSelector } = options;
  const selection: Record<string, string> = fieldSelector ? { fieldSelector } : {};
  const waiters = new Set<(error?: Error) => void>();
  let resourceVersion: string | undefined;
  let hasListed = false;
  let hurry: (() => void) | undefined;

  async function list(): Promise<void> {
    // With no resourceVersion the answer is never stale, which after a restart could revive a deleted pod.
    const { items, metadata } = await api.request<{ items: T[] | null; metadata: { resourceVersion: string } }>(
      'GET',
      `${path}?${new URLSearchParams(selection).toString()}`,
      { signal, timeoutMs: LIST_TIMEOUT_MS },
    );
    options.replace((items ?? []).map(slim), metadata.resourceVersion);
    resourceVersion = metadata.resourceVersion;
    hasListed = true;
    waiters.forEach((settle) => settle());
  }

  function take(event: WatchEvent<T>): void {
    if (event.type === 'ERROR') {
      throw new ApiError(event.object.code ?? 500, `The watch of ${path} was ended: ${event.object.message}`);
    }
    if (event.type === 'DELETED') options.remove(slim(event.object));
    else if (event.type !== 'BOOKMARK') options.put(slim(event.object));
    resourceVersion = event.object.metadata.resourceVersion;
  }

  function watch(from: string): Promise<void> {
    const timeoutSeconds = String(300 + Math.floor(Math.random() * 300));
    const query = { ...selection, watch: 'true', allowWatchBookmarks: 'true', resourceVersion: from, timeoutSeconds };
    return api.watch(
      `${path}?${new URLSearchParams(query).toString()}`,
      (event) => take(event as WatchEvent<T>),
      signal,
    );
  }

  async function pause(ms: number, mayHurry: boolean): Promise<void> {
    const waiting = createScope(scope);
    hurry = mayHurry ? () => waiting.end() : undefined;
    await sleep(clock, ms, waiting.signal).catch(() => {});
    waiting.end();
  }

  async function run(): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      let watchedFrom = Infinity;
      const wasSteady = (): boolean => clock.monotonic() - watchedFrom >= STEADY_MS;
      try {
        if (resourceVersion === undefined) await list();
        watchedFrom = clock.monotonic();
        await watch(resourceVersion ?? '');
        if (!wasSteady()) throw new PodwrightError('unavailable', `The watch of ${path} ended at once`);
        failures = 0;
      } catch (error) {
        waiters.forEach((settle) => settle(error as Error));
        if (signal.aborted) return;
        // 410: the version is too old. 504: it is too new, as after etcd was restored from a backup.
        if (hasStatus(error, 410, 504)) resourceVersion = undefined;
        failures = wasSteady() ? 1 : failures + 1;
        await pause(noteFailure(log, `watch ${path}`, error, failures), !hasStatus(error, 429));
      }
    }
  }
  void run();

  return {
    async listed(callerSignal) {
      if (hasListed) return;
      signal.throwIfAborted();
      callerSignal.throwIfAborted();
      await new Promise<void>((resolve, reject) => {
        const settle = (error?: Error): void => {
          waiters.delete(settle);
          unlisten.forEach((cancel) => cancel());
          if (error) reject(error);
          else resolve();
        };
        const unlisten = [signal, callerSignal].map((each) => onAbort(each, () => settle(each.reason as Error)));
        waiters.add(settle);
        hurry?.();
      });
    },
  };
}

/** Drops the record of who wrote which field. It is often half of an object, and a patch needs none of it. */
export function slim<T extends ApiObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return { ...object, metadata };
}
