import type { ObjectMeta } from '@podwright/contracts';
import { fieldIs, type KubeClient } from '@podwright/kube-client';

type ApiObject = { metadata: ObjectMeta };

export interface WatchedObject {
  /** Once it has been read it is given from memory, so that a container can restart while the API server is away. */
  read(signal: AbortSignal): Promise<ApiObject | undefined>;
}

/** A pod's UID, or a function that is also told of each change. */
type Subscriber = string | (() => void);

/** One watch for each object, however many use it. Node authorization allows no wider one. */
export interface SharedWatches {
  acquire(subscriber: Subscriber, collection: string, name: string): WatchedObject;
  /** Ends the watches that nothing else uses. */
  release(subscriber: Subscriber): void;
}

interface Watch extends WatchedObject {
  subscribers: Set<Subscriber>;
  end(): void;
}

export function createSharedWatches(client: KubeClient): SharedWatches {
  const watches = new Map<string, Watch>();
  const keysOf = new Map<Subscriber, Set<string>>();

  function start(path: string, name: string): Watch {
    const ending = new AbortController();
    const subscribers = new Set<Subscriber>();
    let known: { object?: ApiObject } | undefined;
    const update = (object?: ApiObject): void => {
      if (known && known.object?.metadata.resourceVersion === object?.metadata.resourceVersion) return;
      known = { object };
      for (const subscriber of [...subscribers]) if (typeof subscriber === 'function') subscriber();
    };
    const reflector = client.reflect<ApiObject>({
      path,
      signal: ending.signal,
      fieldSelector: fieldIs('metadata.name', name),
      replace: ([object]) => update(object),
      put: update,
      remove: () => update(),
    });
    return {
      subscribers,
      end: () => ending.abort(),
      read: (signal) => reflector.listed(signal).then(() => known?.object),
    };
  }

  return {
    acquire(subscriber, collection, name) {
      const key = `${collection}/${name}`;
      const watch = watches.get(key) ?? start(collection, name);
      watches.set(key, watch);
      watch.subscribers.add(subscriber);
      keysOf.set(subscriber, (keysOf.get(subscriber) ?? new Set<string>()).add(key));
      return watch;
    },
    release(subscriber) {
      for (const key of keysOf.get(subscriber) ?? []) {
        const watch = watches.get(key);
        watch?.subscribers.delete(subscriber);
        if (watch?.subscribers.size !== 0) continue;
        watch.end();
        watches.delete(key);
      }
      keysOf.delete(subscriber);
    },
  };
}
