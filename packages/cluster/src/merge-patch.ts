// The parts of a strategic merge patch. Each function gives `undefined` where nothing needs to change.

export type Patch = Record<string, unknown>;

/** The API server leaves these out of what it stores. */
function isEmpty(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Array.isArray(value) && value.length === 0;
  return value === undefined || value === null || value === '';
}

/** Whether the API server would store the two alike. */
export function isSame(a: unknown, b: unknown): boolean {
  if (isEmpty(a) || isEmpty(b)) return isEmpty(a) && isEmpty(b);
  if (typeof a !== 'object' || typeof b !== 'object') return a === b;
  return Object.keys({ ...a, ...b }).every((key) => isSame((a as Patch)[key], (b as Patch)[key]));
}

export function unlessEmpty(patch: Patch): Patch | undefined {
  const entries = Object.entries(patch).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Sets the wanted fields, and nulls those of `removable` that are not wanted. Each value is taken as a whole. */
export function patchFields(current: object = {}, wanted: object, removable: string[] = []): Patch | undefined {
  const changes = [...new Set([...Object.keys(wanted), ...removable])]
    .map((key): [string, unknown] => [key, (wanted as Patch)[key]])
    .filter(([key, value]) => !isSame((current as Patch)[key], value))
    .map(([key, value]): [string, unknown] => [key, isEmpty(value) ? null : value]);
  return unlessEmpty(Object.fromEntries(changes));
}

/** Conditions merge by type, so those that are neither wanted nor `removable` stay as their owners left them. */
export function patchConditions<T extends { type: string }>(
  current: T[] = [],
  wanted: T[] = [],
  removable: string[] = [],
): Patch[] | undefined {
  const changed = wanted.flatMap((condition) => {
    const before = current.find(({ type }) => type === condition.type);
    const patch = patchFields(before, condition, Object.keys(before ?? {}));
    return patch ? [{ type: condition.type, ...patch }] : [];
  });
  const removed = current
    .filter(({ type }) => removable.includes(type) && !wanted.some((condition) => condition.type === type))
    .map(({ type }) => ({ type, $patch: 'delete' }));
  return changed.length + removed.length > 0 ? [...changed, ...removed] : undefined;
}

/** For a list that the API server would otherwise merge by key, keeping old entries and their order. */
export function replaceList(current: object[] = [], wanted: object[] = []): object[] | null | undefined {
  if (isSame(current, wanted)) return undefined;
  if (wanted.length === 0) return null;
  return current.length === 0 ? wanted : [...wanted, { $patch: 'replace' }];
}
