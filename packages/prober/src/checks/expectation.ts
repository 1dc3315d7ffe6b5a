import { statusRanges, type HttpExpectation } from '@podwright/contracts';
import type { Reply } from '../wire/request';

const QUOTED_LENGTH = 200;

export interface Expectation {
  /** Absent where the kubelet's 200 to 399 applies. */
  acceptsStatus?: (status: number) => boolean;
  needsBody: boolean;
  /** What was expected and what came, or nothing if the reply is as expected. */
  mismatch(reply: Reply): string | undefined;
}

/** With `quotes` false, a mismatch does not repeat the reply's headers or body. */
export function compileExpectation({ status, headers, body, json }: HttpExpectation, quotes: boolean): Expectation {
  const ranges = status == null ? undefined : statusRanges(status);
  if (status != null && !ranges) throw new Error('expect.status is not a status, a list or a range');
  const acceptsStatus = ranges && ((code: number) => ranges.some(([min, max]) => code >= min && code <= max));
  const got = (value: unknown): string => (quotes ? `, got ${quote(value)}` : '');

  function mismatch(reply: Reply): string | undefined {
    if (acceptsStatus?.(reply.status) === false) {
      const expected = ranges!.map(([min, max]) => (min === max ? min : `${min}-${max}`));
      return `expected status ${expected.join(' or ')}, got ${reply.status}`;
    }
    for (const [name, expected] of Object.entries(headers ?? {})) {
      const values = reply.headers?.filter(([key]) => key === name.toLowerCase()).map(([, value]) => value) ?? [];
      if (values.some((value) => headerMatches(value, expected))) continue;
      return `expected header ${name} to be ${quote(expected)}${got(values.length > 1 ? values : values[0])}`;
    }
    const subject = reply.truncated ? `the first ${Math.round(reply.truncated / 1024)} KiB of the body` : 'the body';
    if (body != null && !(typeof body === 'string' ? reply.body.includes(body) : reply.body.search(body) >= 0)) {
      return `expected ${subject} to ${typeof body === 'string' ? 'contain' : 'match'} ${quote(body)}${got(reply.body)}`;
    }
    if (json == null) return undefined;
    let actual: unknown;
    try {
      actual = JSON.parse(reply.body.replace(/^\ufeff/, ''));
    } catch {
      return `expected ${subject} to be JSON${got(reply.body)}`;
    }
    const miss = firstMiss(json, actual, '');
    if (!miss) return undefined;
    const verb = typeof miss.expected === 'object' && miss.expected ? 'contain' : 'be';
    return `expected ${miss.path.slice(1) || 'the JSON'} to ${verb} ${quote(miss.expected)}${got(miss.actual)}`;
  }

  return { acceptsStatus, needsBody: body != null || json != null, mismatch };
}

/** Parameters may follow a text, as a charset follows a media type. */
function headerMatches(value: string, expected: string | RegExp): boolean {
  if (typeof expected !== 'string') return value.search(expected) >= 0;
  return value === expected || value.startsWith(`${expected};`);
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** An object may have more fields, and a list more items, in any order. */
function contains(actual: unknown, expected: unknown): boolean {
  if (Array.isArray(expected)) {
    return Array.isArray(actual) && expected.every((item) => actual.some((each) => contains(each, item)));
  }
  if (!isObject(expected)) return actual === expected;
  return isObject(actual) && Object.keys(expected).every((key) => contains(fieldOf(actual, key), expected[key]));
}

const fieldOf = (object: Record<string, unknown>, key: string): unknown =>
  Object.hasOwn(object, key) ? object[key] : undefined;

function firstMiss(
  expected: unknown,
  actual: unknown,
  path: string,
): { path: string; expected: unknown; actual: unknown } | undefined {
  if (!isObject(expected) || !isObject(actual)) {
    return contains(actual, expected) ? undefined : { path, expected, actual };
  }
  for (const key of Object.keys(expected)) {
    const miss = firstMiss(expected[key], fieldOf(actual, key), `${path}.${key}`);
    if (miss) return miss;
  }
  return undefined;
}

function quote(value: unknown): string {
  let text: string;
  try {
    text = value instanceof RegExp ? String(value) : (JSON.stringify(value) ?? 'nothing');
  } catch {
    text = 'a value that is nested too deeply to show';
  }
  return text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH - 1)}…` : text;
}
