import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { heapFlags } from './heap';

it('sets only flags that this Node knows', () => {
  const known = execFileSync(process.execPath, ['--v8-options'], { encoding: 'utf8' }).match(/(?<=^ {2}--)[\w-]+/gm);
  const names = heapFlags([], {}).map((flag) => flag.replace(/^--(no-)?|=.*/g, ''));
  expect(names).not.toEqual([]);
  expect(known).toEqual(expect.arrayContaining(names));
});

it.each([
  [['--max-semi-space-size=64'], {}],
  [[], { NODE_OPTIONS: '--enable-source-maps --max_semi_space_size=64' }],
])("leaves the heap to an operator's own %j %j", (execArgv, env) => {
  expect(heapFlags(execArgv, env)).toEqual([]);
});
