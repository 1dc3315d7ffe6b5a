import { statusRanges } from '@podwright/contracts';
import type { ProbeOptions } from '../policy';
import { anything, invalid, fields, map, matching, quote, text, type Check } from './checks';

type Expectation = NonNullable<ProbeOptions['expect']>;

// Matching costs the body's size times the number of values, on the event loop that every pod shares.
const MAX_VALUES = 32;
const MAX_LENGTH = 2048;

const headerName = matching('letters, digits and dashes', /^[-A-Za-z\d]+$/);

const status: Check<Expectation['status']> = (value, where) => {
  if (statusRanges(value)) return value as Expectation['status'];
  throw invalid(where, `must be a status, a range such as "200-299", or a list of them, not ${quote(value)}.`);
};

const headers: Check<Expectation['headers']> = (value, where) =>
  Object.fromEntries(
    Object.entries(map(value, where)).map(([name, each]) => [headerName(name, where), text(each, `${where}.${name}`)]),
  );

const expectation = fields({ status, body: text, json: anything, headers }, {});

/** A tenant gets no pattern, whose cost nothing bounds. */
export const checkExpectation: Check<Expectation> = (value, where) => {
  if (hasMoreValues(value, MAX_VALUES)) throw invalid(where, `is over the limit of ${MAX_VALUES} values.`);
  if (JSON.stringify(value).length > MAX_LENGTH) throw invalid(where, `is over the limit of ${MAX_LENGTH} characters.`);
  return expectation(value, where);
};

function hasMoreValues(root: unknown, limit: number): boolean {
  const values = [root];
  for (const value of values) {
    if (typeof value === 'object' && value !== null)
      values.push(...Object.values(value as Record<string, unknown>).slice(0, limit + 1));
    if (values.length > limit + 1) return true;
  }
  return false;
}
