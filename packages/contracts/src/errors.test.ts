import { expect, it } from 'vitest';
import { contain, hasCode, messageOf, PodwrightError } from './errors';

it("knows an error by its code, Node's included", () => {
  const errors = [new PodwrightError('timeout', ''), Object.assign(new Error(), { code: 'ENOENT' })];
  const others = [new PodwrightError('conflict', ''), new Error('timeout'), 'timeout', undefined];
  expect([...errors, ...others].filter((error) => hasCode(error, 'timeout', 'ENOENT'))).toEqual(errors);
});

it('finds a message in whatever was thrown', () => {
  expect([new Error('a'), 'b', undefined].map(messageOf)).toEqual(['a', 'b', 'undefined']);
});

it('contains what a call throws or rejects with, and takes no promise for an answer', async () => {
  const errors = [];
  const calls = [() => 7, () => JSON.parse('{'), async () => JSON.parse('{'), async () => 7];
  expect(calls.map((call) => contain(call, ({ name }) => errors.push(name)))).toEqual([7, ...Array(3)]);
  await Promise.resolve();
  expect(errors).toEqual(['SyntaxError', 'SyntaxError']);
});
