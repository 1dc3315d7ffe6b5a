import { onAbort, PodwrightError, sleep } from '@podwright/contracts';
import type { Api } from './api';
import { ApiError, hasStatus } from './api-error';
import { withoutManagedFields, type ApiObject } from './managed-fields';
import { createScope, logFailure, type Scope } from './scope';

/** A watch that ends sooner counts as failed, so that a server which hangs up at once is not asked without pause. */
const STEADY_MS = 1000;

export interface ReflectorOptions<T> {
  /** Of a collection. */
  path: string;
  fieldSelector?: string;
  labelSelector?: string;
  /** They are dropped unless this is set. */
  keepManagedFields?: boolean;
  /** Ends the reflector before its client. */
  signal?: AbortSignal;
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
export function startReflector<T extends ApiObject>(api: Api, parent: Scope, options: ReflectorOptions<T>): Reflector {
  const scope = createScope(parent);
  const unlistenCaller = onAbort(options.signal, () => scope.end());
  const { clock, log, signal } = scope;
  const { path, fieldSelector, labelSelector } = options;
  const selection = { ...(fieldSelector && { fieldSelector }), ...(labelSelector && { labelSelector }) };
  const trim = (object: T): T => (options.keepManagedFields ? object : withoutManagedFields(object));
  const waiters = new Set<(error?: Error) => void>();
  let resourceVersion: string | undefined;
  let hasListed = false;
  let retryNow: (() => void) | undefined;

  async function list(): Promise<void> {
    // With no resourceVersion the answer is never stale, which after a restart could revive a deleted pod.
    const { items, metadata } = await api.request<{ items: T[] | null; metadata: { resourceVersion: string } }>(
      'GET',
      `${path}?${new URLSearchParams(selection).toString()}`,
      { signal },
    );
    options.replace((items ?? []).map(trim), metadata.resourceVersion);
    resourceVersion = metadata.resourceVersion;
    hasListed = true;
    waiters.forEach((settle) => settle());
  }

  function onEvent(event: WatchEvent<T>): void {
    if (event.type === 'ERROR') {
      throw new ApiError(event.object.code ?? 500, `The watch of ${path} was ended: ${event.object.message}`);
    }
    if (event.type === 'DELETED') options.remove(trim(event.object));
    else if (event.type !== 'BOOKMARK') options.put(trim(event.object));
    resourceVersion = event.object.metadata?.resourceVersion;
  }

  function watch(from: string): Promise<void> {
    const timeoutSeconds = String(300 + Math.floor(Math.random() * 300));
    const query = { ...selection, watch: 'true', allowWatchBookmarks: 'true', resourceVersion: from, timeoutSeconds };
    return api.watch(
      `${path}?${new URLSearchParams(query).toString()}`,
      (event) => onEvent(event as WatchEvent<T>),
      signal,
    );
  }

  async function pause(ms: number, mayRetryEarly: boolean): Promise<void> {
    const waiting = createScope(scope);
    retryNow = mayRetryEarly ? () => waiting.end() : undefined;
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
        await pause(logFailure(log, `watch ${path}`, error, failures), !hasStatus(error, 429));
      }
    }
  }
  void run().finally(unlistenCaller);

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
        retryNow?.();
      });
    },
  };
}
