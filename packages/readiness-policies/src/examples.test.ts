import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { readManifests } from '@podwright/manifests';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { startNode } from './node.test-kit';
import { ANNOTATIONS, PREFIX } from './policy';

const root = fileURLToPath(new URL('../../../', import.meta.url));
const keys = Object.values(ANNOTATIONS);
const fileOf = (key: string) => `examples/annotations/${key.slice(PREFIX.length)}.yaml`;
const page = readFileSync(`${root}docs/annotations.md`, 'utf8');
const sections = new Map(
  page
    .split(/^### `/m)
    .slice(1)
    .map((text) => [text.slice(0, text.indexOf('`')), text]),
);

it('has a section and an example for each annotation, and for nothing else', () => {
  expect([...sections.keys()]).toEqual(keys);
  const files = readdirSync(`${root}examples/annotations`).map((name) => `examples/annotations/${name}`);
  expect(files.sort()).toEqual(keys.map(fileOf).sort());
});

it.each(keys)('has an example of %s that is as the manual shows it, draws no warning, and turns Ready', async (key) => {
  const { pods, diagnostics } = await readManifests([root + fileOf(key)]);
  const { pod } = pods[0]!;
  expect(diagnostics).toEqual([]);
  expect(sections.get(key)).toContain(`](../${fileOf(key)})`);
  expect(pod.metadata.annotations).toEqual(parse(/```yaml\n(.*?)```/s.exec(sections.get(key)!)![1]!));

  const node = await startNode(pod);
  expect([node.isReady(), node.events.filter(({ type }) => type === 'Warning')]).toEqual([true, []]);
});
