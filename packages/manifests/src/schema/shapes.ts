import { closestName, parseQuantity } from '@podwright/pod-model';
import { quote, type Field } from './field';

/** Checks one value that is not null, and gives it back as the API server would keep it; or nothing, if it cannot. */
export type Shape<T> = (value: unknown, field: Field) => T | undefined;
export type Decoded<S> = S extends Shape<infer T> ? T : never;
/** Says what is wrong with a text, and how to fix it. */
export type Format = (text: string) => { message: string; fix?: string } | undefined;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** It never quotes the value, which may be a Secret's. */
export function wrongType(field: Field, expected: string, value: unknown, fix: string): undefined {
  const scalar = typeof value === 'string' ? 'text' : `a ${typeof value}`;
  const found = value === null ? 'null' : Array.isArray(value) ? 'a list' : isRecord(value) ? 'a map' : scalar;
  field.error('wrong-type', `must be ${expected}, not ${found}`, fix);
}

export function checkFormat(value: string, field: Field, format: Format): void {
  const fault = format(value);
  if (!fault) return;
  const template = value.includes('{{');
  if (!template) return field.invalid(`${quote(value)} ${fault.message}`, fault.fix);
  field.error('unrendered-template', `${quote(value)} holds an unrendered {{ template }}`, 'Render the file first.');
}

export const text: Shape<string> = (value, field) => {
  if (typeof value === 'string') return value;
  if (typeof value === 'boolean' && field.written) {
    return wrongType(field, 'text', value, `YAML reads a bare ${field.written} as ${value}: put it in quotes.`);
  }
  return wrongType(field, 'text', value, Array.isArray(value) ? 'Give one value.' : 'Put it in quotes.');
};

/** Empty text means "not set" to the API server, so it passes. */
export function textAs(format: Format): Shape<string> {
  return (value, field) => {
    const decoded = text(value, field);
    if (decoded) checkFormat(decoded, field, format);
    return decoded;
  };
}

/** For a field in which the API server tells empty text from none. */
export function nonEmpty(shape: Shape<string>): Shape<string> {
  return (value, field) =>
    value === '' ? field.invalid('is empty', 'Fill it in, or remove it.') : shape(value, field);
}

export function choice(...choices: string[]): Shape<string> {
  return textAs((value) => {
    if (choices.includes(value)) return undefined;
    const near = closestName(value, choices);
    return { message: `is not one of ${choices.join(', ')}`, fix: near ? `Did you mean ${near}?` : 'Use one of them.' };
  });
}

export const flag: Shape<boolean> = (value, field) =>
  typeof value === 'boolean' ? value : wrongType(field, 'true or false', value, 'Write it without quotes.');

export const INT32_MAX = 2 ** 31 - 1;
export const INT64_MAX = 2 ** 63;

export function integer(min: number = -INT32_MAX - 1, max: number = INT32_MAX): Shape<number> {
  return (value, field) => {
    if (typeof value !== 'number') {
      const quoted = typeof value === 'string' && /^-?\d+$/.test(value);
      return wrongType(field, 'a whole number', value, quoted ? 'Remove the quotes.' : 'Write digits, with no unit.');
    }
    if (!Number.isInteger(value)) return field.error('wrong-type', `${value} is not a whole number`, 'Round it.');
    if (value >= min && value <= max) return value;
    const range = value < min && max >= INT32_MAX ? `${min} or more` : `between ${min} and ${max}`;
    return field.invalid(
      `${value} is out of range`,
      `Use a number ${range.startsWith('b') ? '' : 'that is '}${range}.`,
    );
  };
}

/** For a field that takes a number or a name. */
export function numberOr(number: Shape<number>, name: Shape<string>): Shape<number | string> {
  return (value, field) => (typeof value === 'string' ? name(value, field) : number(value, field));
}

/** Kept as text, as the API server keeps it. None that a pod holds may be negative. */
export const quantity: Shape<string> = (value, field) => {
  const fix = 'Write it as 250m, 0.5 or 128Mi.';
  if (typeof value !== 'string' && typeof value !== 'number') return wrongType(field, 'a quantity', value, fix);
  try {
    // In thousandths, as CPU is counted, so that no later reading of it can overflow.
    return parseQuantity(value, -3) >= 0 ? String(value).trim() : field.invalid(`${quote(value)} is negative`, fix);
  } catch {
    const [, digits, unit] = /^([\d.]+) ?([kmgt])i?b?$/i.exec(String(value)) ?? [];
    const meant = unit && `Did you mean ${digits}${unit.toUpperCase()}i?`;
    return field.invalid(`${quote(value)} is not a quantity`, meant ?? fix);
  }
};

export const timestamp = textAs((value) =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/.test(value)
    ? undefined
    : { message: 'is not a time', fix: 'Write it as 2030-01-31T12:00:00Z.' },
);

/** For what Podwright passes on unread. */
export const anyMap: Shape<Record<string, unknown>> = (value, field) =>
  isRecord(value) ? value : wrongType(field, 'a map', value, 'Write it as key: value lines.');
