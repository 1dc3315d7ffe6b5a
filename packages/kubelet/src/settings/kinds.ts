import { isIP } from 'node:net';
import { resolve } from 'node:path';
import type { Taint } from '@podwright/cluster';
import { parseDuration, parseQuantity } from '@podwright/pod-model';

/** A kind of value, which a file holds as `Written`. `read` gives nothing for a value that is not of the kind. */
export interface Kind<T, Written = T> {
  /** Never set. It only lets the compiler infer `Written`. */
  readonly written?: Written;
  /** For `--help`. A flag without one may stand alone, and is then true. */
  placeholder?: string;
  /** Completes "must be". */
  expected: string;
  /** A value from a file that is in `folder`. */
  read(value: unknown, folder: string): T | undefined;
  /** Turns a flag's text into what a file would hold. */
  fromFlag(text: string): unknown;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function textual<T, Written = string>(
  placeholder: string,
  expected: string,
  read: (text: string, folder: string) => T | undefined,
): Kind<T, Written> {
  return {
    placeholder,
    expected,
    read: (value, folder) => (typeof value === 'string' ? attempt(() => read(value, folder)) : undefined),
    fromFlag: (text) => text,
  };
}

const itemsOf = (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []);

export const text = textual('text', 'text', (value) => value);
export const path = {
  ...textual('path', 'a path', (value, folder) => value && resolve(folder, value)),
  get expected(): string {
    return attempt(() => process.cwd()) ? 'a path' : 'an absolute path, since the working folder is gone';
  },
};
export const address = textual('ip', 'an IP address', (value) => (isIP(value) ? value : undefined));
export const duration = textual('duration', 'a duration, such as 500ms or 1m30s', parseDuration);

export function oneOf<const T extends string>(...choices: T[]): Kind<T> {
  return textual('choice', `one of ${choices.join(', ')}`, (value) => choices.find((choice) => choice === value));
}

export function integer(least: number, most: number = 2 ** 31 - 1): Kind<number> {
  return {
    placeholder: 'number',
    expected: most < 2 ** 31 - 1 ? `a whole number from ${least} to ${most}` : `a whole number, ${least} or more`,
    read: (value) =>
      Number.isInteger(value) && Number(value) >= least && Number(value) <= most ? Number(value) : undefined,
    fromFlag: (given) => (/^-?\d+$/.test(given) ? Number(given) : given),
  };
}

export const port = integer(0, 65535);

export const boolean: Kind<boolean> = {
  expected: 'true or false',
  read: (value) => (typeof value === 'boolean' ? value : undefined),
  fromFlag: (given) => (/^(true|t|1)$/i.test(given) ? true : /^(false|f|0)$/i.test(given) ? false : given),
};

function amount(expected: string, toQuantity: (text: string) => string): Kind<string, string | number> {
  const read = (value: unknown): string | undefined => {
    if (typeof value !== 'string' && typeof value !== 'number') return undefined;
    return attempt(() => (parseQuantity(toQuantity(String(value))) >= 0 ? String(value) : undefined));
  };
  return { placeholder: 'quantity', expected, read, fromFlag: (given) => given };
}

export const quantity = amount('a quantity, such as 500m or 10Mi', (given) => given);
export const threshold = amount('a quantity or a percentage', (given) => given.replace(/%$/, ''));

export function listOf<T, Written>(item: Kind<T, Written>): Kind<T[], Written[]> {
  return {
    placeholder: `${item.placeholder},...`,
    expected: `a list in which each is ${item.expected}`,
    read(value, folder) {
      const items = Array.isArray(value) ? value.map((each) => item.read(each, folder)) : [undefined];
      return items.every((each) => each !== undefined) ? items : undefined;
    },
    fromFlag: (given) => itemsOf(given).map((each) => item.fromFlag(each)),
  };
}

/** In a flag it is written `a=1,b=2`. */
export function mapOf<T, Written>(
  item: Kind<T, Written>,
  separator: string = '=',
): Kind<Record<string, T>, Record<string, Written>> {
  return {
    placeholder: `key${separator}value,...`,
    expected: `keys with values, each ${item.expected}`,
    read(value, folder) {
      if (!isRecord(value)) return undefined;
      const entries = Object.entries(value).map(([key, each]) => [key, item.read(each, folder)] as const);
      const valid = entries.every(([key, each]) => key !== '' && each !== undefined);
      return valid ? (Object.fromEntries(entries) as Record<string, T>) : undefined;
    },
    fromFlag: (given) =>
      Object.fromEntries(
        itemsOf(given).map((pair) => {
          const at = pair.indexOf(separator);
          return at < 0 ? [pair, undefined] : [pair.slice(0, at).trim(), item.fromFlag(pair.slice(at + 1).trim())];
        }),
      ),
  };
}

const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];

export const taint: Kind<Taint> = {
  placeholder: 'key=value:effect',
  expected: `a taint with a key and an effect (${EFFECTS.join(', ')})`,
  read(given) {
    const { key, value, effect } = isRecord(given) ? given : ({} as Record<string, unknown>);
    if (typeof key !== 'string' || !key || typeof effect !== 'string' || !EFFECTS.includes(effect)) return undefined;
    if (typeof value === 'string' && value) return { key, value, effect };
    return value === undefined || value === null || value === '' ? { key, effect } : undefined;
  },
  fromFlag: (given) => /^(?<key>[^=:]+)(?:=(?<value>[^=:]*))?:(?<effect>\w+)$/.exec(given)?.groups ?? given,
};
