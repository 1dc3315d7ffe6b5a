import type { Api } from '../api/client';
import { fieldIs } from '../api/paths';
import { startReflector, type ApiObject } from '../api/reflector';
import { createScope, type Scope } from '../scope';

export interface WatchedObject {
  /** Once it has been read it is given from memory, so that a container can restart while the API server is away. */
  read(signal: AbortSignal): Promise<ApiObject | undefined>;
}

/** A pod's UID, or a function that is also told of each change. */
type Holder = string | (() => void);

/** One watch for each object, however many hold it. Node authorization allows no wider one. */
export interface SharedWatches {
  hold(holder: Holder, collection: string, name: string): WatchedObject;
  /** Ends the watches that nothing else holds. */
  release(holder: Holder): void;
}

interface Watch extends WatchedObject {
  holders: Set<Holder>;
  end(): void;
}

export function createSharedWatches(api: Api, parent: Scope): SharedWatches {
  const watches = new Map<string, Watch>();
  const held = new Map<Holder, Set<string>>();

  function start(path: string, name: string): Watch {
    const scope = createScope(parent);
    const holders = new Set<Holder>();
    let known: { object?: ApiObject } | undefined;
    const update = (object?: ApiObject): void => {
      if (known && known.object?.metadata.resourceVersion === object?.metadata.resourceVersion) return;
      known = { object };
      for (const holder of [...holders]) if (typeof holder === 'function') holder();
    };
    const reflector = startReflector(api, scope, {
      path,
      fieldSelector: fieldIs('metadata.name', name),
      replace: ([object]) => update(object),
      put: update,
      remove: () => update(),
    });
    return { holders, end: () => scope.end(), read: (signal) => reflector.listed(signal).then(() => known?.object) };
  }

  return {
    hold(holder, collection, name) {
      const key = `${collection}/${name}`;
      const watch = watches.get(key) ?? start(collection, name);
      watches.set(key, watch);
      watch.holders.add(holder);
      held.set(holder, (held.get(holder) ?? new Set<string>()).add(key));
      return watch;
    },
    release(holder) {
      for (const key of held.get(holder) ?? []) {
        const watch = watches.get(key);
        watch?.holders.delete(holder);
        if (watch?.holders.size !== 0) continue;
        watch.end();
        watches.delete(key);
      }
      held.delete(holder);
    },
  };
}
