import { expect, it } from 'vitest';
import { parseThreshold } from './thresholds';

it.each([
  ['1Ki', 1024],
  [5, 5],
  ['1500m', 2],
  ['7.5%', 74],
  ['100%', 999],
])('reads %j of 999 as %i', (written, amount) => expect(parseThreshold('field', written)(999)).toBe(amount));

it.each([
  ['1GB', 'field must be a quantity'],
  ['101%', 'up to 100%. It is "101%".'],
  ['-1%', 'field must not be negative'],
])('refuses %j', (written, message) => expect(() => parseThreshold('field', written)).toThrow(message));
