import { closestName } from '@podwright/pod-model';
import { quote, type Field } from './field';
import { checkFormat, isRecord, text, wrongType, type Decoded, type Format, type Shape } from './shapes';

/** Checks what no single field shows. A field of the wrong type is absent, or else empty, by the time it runs. */
export type Rule<T> = (value: T, field: Field) => void;

type Fields = Record<string, Shape<unknown>>;
export type ObjectOf<F extends Fields> = { [K in keyof F]?: Decoded<F[K]> };

const REQUIRED = new WeakSet<Shape<unknown>>();

/** An object's fields, and the names of those beside it. They tell where a field that is indented wrongly belongs. */
interface Layout {
  fields: Fields;
  names: string[];
  outer: Set<string>;
}
/** A list has the layout of its items. */
const LAYOUTS = new WeakMap<Shape<unknown>, Layout>();

/** Those of an object, or of a list's items. */
export const fieldsOf = (shape: Shape<unknown>): Fields | undefined => LAYOUTS.get(shape)?.fields;

/** The same shape, for a value that `prepare` has had first. */
export function prepared<T>(shape: Shape<T>, prepare: (value: unknown) => unknown): Shape<T> {
  const wrapped: Shape<T> = (value, field) => shape(prepare(value), field);
  if (LAYOUTS.has(shape)) LAYOUTS.set(wrapped, LAYOUTS.get(shape)!);
  return wrapped;
}

/** Empty text and an empty list count as missing. */
export function required<T>(shape: Shape<T>): Shape<T> {
  const marked = prepared(shape, (value) => value);
  REQUIRED.add(marked);
  return marked;
}

const isEmpty = (value: unknown): boolean => (value ?? '') === '' || (Array.isArray(value) && value.length === 0);

/** A map with these fields and no others. A null field is dropped. */
export function object<F extends Fields>(fields: F, ...rules: Rule<ObjectOf<F>>[]): Shape<ObjectOf<F>> {
  const names = Object.keys(fields);
  const outer = new Set<string>();
  for (const inner of Object.values(fields)) names.forEach((name) => LAYOUTS.get(inner)?.outer.add(name));
  const requiredNames = names.filter((name) => REQUIRED.has(fields[name]!));
  const shape: Shape<ObjectOf<F>> = (value, field) => {
    if (!isRecord(value)) {
      const fix = Array.isArray(value) ? 'Remove the dash.' : `Its fields include ${names.slice(0, 4).join(', ')}.`;
      wrongType(field, 'a map', value, fix);
      return {};
    }
    const decoded: Record<string, unknown> = {};
    for (const [key, inner] of Object.entries(value)) {
      const known = Object.hasOwn(fields, key);
      const name = known ? key : refuseUnknown(key, fields, outer, field);
      if (name === undefined || inner === null || (!known && Object.hasOwn(value, name))) continue;
      // A misspelt field stands in for the one that was meant, so that its absence is not a second error.
      const result = fields[name]!(inner, known ? field.at(key) : field.at(key).muted());
      if (result !== undefined) decoded[name] = result;
    }
    for (const name of requiredNames) if (isEmpty(decoded[name])) field.at(name).missing();
    for (const rule of rules) rule(decoded as ObjectOf<F>, field);
    return decoded as ObjectOf<F>;
  };
  LAYOUTS.set(shape, { fields, names, outer });
  return shape;
}

/** Gives the name that was likely meant. */
function refuseUnknown(key: string, fields: Fields, outer: Set<string>, field: Field): string | undefined {
  const names = Object.keys(fields);
  const homes = names.filter((name) => LAYOUTS.get(fields[name]!)?.names.includes(key));
  const near = homes.length > 0 || outer.has(key) ? undefined : closestName(key, names);
  let fix = 'Check its spelling and its indentation.';
  if (key.includes('\u00a0')) fix = 'It holds a no-break space: replace that with a plain one.';
  else if (near) fix = `Did you mean ${near}?`;
  else if (outer.has(key)) fix = 'It belongs one level up: check its indentation.';
  else if (homes.length > 0 && homes.length <= 4) fix = `It belongs one level down, in ${homes.join(' or ')}.`;
  else if (key.includes(':')) fix = 'Put a space after the colon.';
  field.at(key).error('unknown-field', 'unknown field', fix);
  return near;
}

export function list<T>(item: Shape<T>, ...rules: Rule<T[]>[]): Shape<T[]> {
  const inner = LAYOUTS.get(item);
  const shape: Shape<T[]> = (value, field) => {
    if (!Array.isArray(value)) {
      const example = inner ? `- ${inner.names[0]}: …` : '["one", "two"]';
      wrongType(field, 'a list', value, `Write each item by itself, as in ${example}`);
      return [];
    }
    // To Go, a null item is an empty one. Items keep their index whatever is wrong with them.
    const empty = inner ? {} : '';
    const decoded = value.map((each: unknown, index) => item(each ?? empty, field.at(index)) ?? (empty as T));
    if (REQUIRED.has(item)) decoded.forEach((each, index) => isEmpty(each) && field.at(index).missing('Fill it in.'));
    for (const rule of rules) rule(decoded, field);
    return decoded;
  };
  if (inner) LAYOUTS.set(shape, inner);
  return shape;
}

export const texts = list(text);

/** A map whose keys are the user's. A null value is read as `empty`. */
export function dictionary(item: Shape<string>, keys?: Format, empty: string = ''): Shape<Record<string, string>> {
  return (value, field) => {
    if (!isRecord(value)) return wrongType(field, 'a map', value, 'Write it as key: value lines, with no dashes.');
    const entries = Object.entries(value).flatMap(([key, inner]): [string, string][] => {
      if (keys) checkFormat(key, field.at(key), keys);
      const decoded = item(inner ?? empty, field.at(key));
      return decoded === undefined ? [] : [[key, decoded]];
    });
    return Object.fromEntries(entries);
  };
}

/** No two items of a list have the same text in this field. */
export function uniqueBy<K extends string>(key: K): Rule<Partial<Record<K, string>>[]> {
  return (items, field) => {
    const checkUnique = duplicateCheck();
    items.forEach((item, index) => checkUnique(item[key], field.at(index, key)));
  };
}

/** Gives a function that refuses a text that it has seen before. */
export function duplicateCheck(): (name: string | undefined, field: Field) => void {
  const first = new Map<string, Field>();
  return (name, field) => {
    if (!name) return;
    const earlier = first.get(name);
    if (!earlier) return void first.set(name, field);
    const { line, field: place } = earlier.location;
    const message = `${quote(name)} is a duplicate of ${line ? `the one on line ${line}` : place}`;
    field.error('duplicate', message, 'Change or remove one of them.');
  };
}

export function atMostOne(what: string, names: string[]): Rule<Record<string, unknown>> {
  return (value, field) => {
    const [first, ...others] = names.filter((name) => value[name] !== undefined);
    for (const other of others) field.at(other).forbid(`only one ${what} may be set, and ${first} is too`, 'Keep one.');
  };
}

export function exactlyOne(what: string, names: string[]): Rule<Record<string, unknown>> {
  const noMore = atMostOne(what, names);
  return (value, field) => {
    if (names.some((name) => value[name] !== undefined || field.at(name).isFaulty)) return noMore(value, field);
    field.error('required', `must have a ${what}`, `Add one of ${names.join(', ')}.`);
  };
}

export function atMost(count: number): Rule<unknown[]> {
  return (items, field) => {
    if (items.length > count) field.invalid(`has ${items.length} items, and may have ${count}`, 'Remove some.');
  };
}
