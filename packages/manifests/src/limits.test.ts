import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { LIMITS } from './limits';
import { readManifests } from './read-manifests';
import { podYaml, read } from './read.test-kit';

const times = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => line(i)).join('');
const containers = (count: number) =>
  podYaml(
    '',
    times(count - 1, (i) => `- {name: c${i}, image: a}\n`),
  );
const nested = (depth: number) => `apiVersion: a.io/v1\nkind: A\na: ${'['.repeat(depth)}${']'.repeat(depth)}`;

it.each([
  ['16 MiB', () => '#'.repeat(LIMITS.fileBytes + 1)],
  ['4 MiB', () => '#'.repeat(LIMITS.documentBytes + 1)],
  ['200,000 lines', () => `a: |\n${'\n'.repeat(LIMITS.documentLines)} b`],
  ['250,000 tokens', () => '#\n'.repeat(LIMITS.documentTokens / 2 + 1)],
  ['100 levels', () => nested(100_000)],
  ['100 levels', () => `a0: &a0 []\n${times(120, (i) => `a${i + 1}: &a${i + 1} [*a${i}]\n`)}`],
  ['250,000 values', () => `a0: &a0 [x]\n${times(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`)}`],
  ['32 MiB', () => `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(400)}]`],
  ['20,000 documents', () => '#\n---\n'.repeat(LIMITS.fileDocuments + 1)],
  ['10,000 objects', () => `apiVersion: v1\nkind: ServiceList\nitems: [${'{},'.repeat(LIMITS.fileObjects + 1)}]`],
  ['1,000 containers', () => containers(LIMITS.podContainers + 1)],
  ['1,000 faults', () => podYaml(`args: [${'1,'.repeat(5000)}]`)],
])('refuses what is past the limit of %s, which the manual states', async (limit, content) => {
  const { diagnostics, ok } = await read(content());
  const refusals = diagnostics.filter(({ code }) => code === 'limit-exceeded');
  expect([ok, refusals.length]).toEqual([false, 1]);
  expect(refusals[0]!.message).toContain(limit);
  expect(readFileSync(new URL('../../../docs/manifests.md', import.meta.url), 'utf8')).toContain(limit);
});

it('takes what is at a limit', async () => {
  expect((await read(containers(LIMITS.podContainers))).diagnostics).toEqual([]);
  expect((await read(nested(LIMITS.nesting))).diagnostics).toEqual([]);
});

it('stops reading an endless input', async () => {
  async function* endless() {
    for (const chunk = Buffer.alloc(1 << 20, '#'); ;) yield chunk;
  }
  expect((await readManifests(['-'], { stdin: endless() })).diagnostics).toMatchObject([{ code: 'limit-exceeded' }]);
});
