import { PodwrightError, printable } from '@podwright/contracts';

/** Throws if a value is not what belongs at `path`. */
export type Shape = (value: unknown, path: string) => void;

export function invalid(path: string, problem: string): PodwrightError {
  return new PodwrightError('invalid-probe', printable(`${path}: ${problem}`));
}

/** The value is never quoted, since it may be a credential. */
export function rule(expected: string, isValid: (value: unknown) => boolean): Shape {
  return (value, path) => {
    if (!isValid(value)) throw invalid(path, `must be ${expected}`);
  };
}

export function textThat(expected: string, isValid: (text: string) => boolean): Shape {
  return rule(expected, (value) => typeof value === 'string' && isValid(value));
}

export const anything: Shape = () => {};
export const text = textThat('a string', () => true);
export const flag = rule('true or false', (value) => typeof value === 'boolean');
export const callable = rule('a function', (value) => typeof value === 'function');
const object = rule('an object', (value) => typeof value === 'object' && value !== null && !Array.isArray(value));

export function oneOf(...choices: string[]): Shape {
  return textThat(choices.join(' or '), (value) => choices.includes(value));
}

export function listOf(item: Shape): Shape {
  return (value, path) => {
    if (!Array.isArray(value)) throw invalid(path, 'must be a list');
    for (const [index, each] of value.entries()) item(each, `${path}[${index}]`);
  };
}

export function mapOf(key: Shape, item: Shape): Shape {
  return (value, path) => {
    object(value, path);
    for (const [name, each] of Object.entries(value as object)) {
      key(name, `${path}.${name}`);
      item(each, `${path}.${name}`);
    }
  };
}

/** An object with these fields and no others. One that is undefined or null is absent. */
export function fields(known: Record<string, Shape>, ...required: string[]): Shape {
  return (value, path) => {
    object(value, path);
    const given = value as Record<string, unknown>;
    for (const [name, each] of Object.entries(given)) {
      if (!Object.hasOwn(known, name) && each !== undefined) {
        throw invalid(`${path}.${name}`, `unknown field. The fields here are ${Object.keys(known).join(', ')}`);
      }
      if (each != null) known[name]!(each, `${path}.${name}`);
    }
    const missing = required.find((name) => given[name] == null);
    if (missing) throw invalid(`${path}.${missing}`, 'is required');
  };
}
