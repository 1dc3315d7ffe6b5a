import type { FieldPath, PodManifest } from '@podwright/contracts';

/** Tells whether a field is honoured: by itself, by one above it, or, for a list, by each of its items. */
export function honouredIn(pod: PodManifest, honoured: readonly FieldPath[]): (path: FieldPath) => boolean {
  if (honoured.length === 0) return () => false;
  const keyOf = (path: FieldPath): string => path.join('\0');
  const keys = new Set(honoured.map(keyOf));
  return (path) => {
    if (path.some((_, index) => keys.has(keyOf(path.slice(0, index + 1))))) return true;
    const value = path.reduce((parent: unknown, key) => (parent as Record<string, unknown> | undefined)?.[key], pod);
    return Array.isArray(value) && value.length > 0 && value.every((_, index) => keys.has(keyOf([...path, index])));
  };
}
