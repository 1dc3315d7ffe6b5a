// Each check gives its value back with a type, or throws an error that says what is wrong with it.
import { PodwrightError } from '@podwright/contracts';
import { closestName } from '@podwright/pod-model';

/** `where` is the path within the annotation's value, and is empty for the whole of it. */
export type Check<T> = (value: unknown, where: string) => T;

export function invalid(where: string, message: string): PodwrightError {
  return new PodwrightError('invalid-argument', where ? `${where} ${message}` : message);
}

export function quote(value: unknown): string {
  const json = JSON.stringify(value) ?? 'nothing';
  return json.length > 80 ? `${json.slice(0, 79)}…` : json;
}

/** A sentence to end a message about an unknown name. */
export function suggestion(name: string, known: readonly string[]): string {
  const near = closestName(name, known);
  if (near) return `Did you mean ${near}?`;
  return known.length > 0 ? `Use one of ${known.slice(0, 12).join(', ')}.` : 'There are none.';
}

function check<T>(expected: string, passes: (value: unknown) => boolean): Check<T> {
  return (value, where) => {
    if (passes(value)) return value as T;
    throw invalid(where, value === undefined ? 'is required.' : `must be ${expected}, not ${quote(value)}.`);
  };
}

export const anything: Check<unknown> = (value) => value;
export const flag = check<boolean>('true or false', (value) => typeof value === 'boolean');
export const text = check<string>('text', (value) => typeof value === 'string');
export const positive = check<number>('a number above 0', (value) => Number.isFinite(value) && (value as number) > 0);
export const list = check<unknown[]>('a list', Array.isArray);
export const map = check<Record<string, unknown>>(
  'a map',
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
);

export const matching = (expected: string, pattern: RegExp): Check<string> =>
  check(expected, (value) => typeof value === 'string' && pattern.test(value));

export const oneOf = <const T extends string>(...choices: T[]): Check<T> =>
  check(choices.join(' or '), (value) => (choices as unknown[]).includes(value));

export function whole(min: number, max: number = 2 ** 31 - 1): Check<number> {
  const inRange = (value: number): boolean => Number.isInteger(value) && value >= min && value <= max;
  return check(`a whole number from ${min} to ${max}`, (value) => inRange(value as number));
}

type Checked<F> = { [K in keyof F]: F[K] extends Check<infer T> ? T : never };

/** A map with these fields and no others. A null field is dropped. */
export function fields<
  Optional extends Record<string, Check<unknown>>,
  Required extends Record<string, Check<unknown>>,
>(optional: Optional, required: Required): Check<Partial<Checked<Optional>> & Checked<Required>> {
  const checks = Object.entries({ ...required, ...optional });
  const names = checks.map(([name]) => name);
  return (value, where) => {
    const given = map(value, where);
    const inner = (name: string): string => (where ? `${where}.${name}` : name);
    const unknown = Object.keys(given).find((name) => !names.includes(name));
    if (unknown !== undefined)
      throw invalid(where, `has the unknown field ${quote(unknown)}. ${suggestion(unknown, names)}`);
    const present = checks.filter(([name]) => name in required || (given[name] ?? null) !== null);
    const checked = present.map(([name, each]) => [name, each(given[name] ?? undefined, inner(name))]);
    return Object.fromEntries(checked) as Partial<Checked<Optional>> & Checked<Required>;
  };
}
