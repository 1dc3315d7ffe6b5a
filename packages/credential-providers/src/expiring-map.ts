import type { Clock } from '@podwright/contracts';

export interface ExpiringMap<T> {
  get(key: string): T | undefined;
  set(key: string, value: T, ms: number): void;
  delete(key: string): void;
}

/** It has no timer: what has expired is dropped at the next `set`. */
export function createExpiringMap<T>(clock: Clock): ExpiringMap<T> {
  const entries = new Map<string, { value: T; until: number }>();
  return {
    get(key) {
      const entry = entries.get(key);
      return entry && entry.until > clock.monotonic() ? entry.value : undefined;
    },
    set(key, value, ms) {
      const now = clock.monotonic();
      for (const [other, { until }] of entries) if (until <= now) entries.delete(other);
      if (ms > 0) entries.set(key, { value, until: now + ms });
    },
    delete: (key) => void entries.delete(key),
  };
}
