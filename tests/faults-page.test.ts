import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const root = new URL('../', import.meta.url);
const page = readFileSync(new URL('docs/faults.md', root), 'utf8');
const named = [...page.matchAll(/`((?:e2e|packages|tools)\/[^`]*)`/g)].map(([, path]) => path);

it('names only files that exist', () => {
  expect(named.filter((path) => !existsSync(new URL(path, root)))).toEqual([]);
});

it('names every test of a real fault', () => {
  const tests = readdirSync(new URL('e2e/faults', root)).filter((name) => name.endsWith('.test.ts'));
  expect(named).toEqual(expect.arrayContaining(tests.map((name) => `e2e/faults/${name}`)));
});
