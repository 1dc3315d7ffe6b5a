/**
 * A lookup by key in lists that never change. Each list is indexed at its first use, since a pod may have thousands of
 * containers and a plan looks up each of them.
 */
export function indexBy<T>(keyOf: (item: T) => string | undefined): (items: readonly T[], key: string) => readonly T[] {
  const indexes = new WeakMap<readonly T[], Map<string | undefined, T[]>>();
  return (items, key) => {
    let index = indexes.get(items);
    if (!index) {
      indexes.set(items, (index = new Map<string | undefined, T[]>()));
      for (const item of items) {
        const own = keyOf(item);
        if (!index.has(own)) index.set(own, []);
        index.get(own)!.push(item);
      }
    }
    return index.get(key) ?? [];
  };
}
