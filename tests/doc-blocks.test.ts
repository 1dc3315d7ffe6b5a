import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConfiguration } from '@podwright/kubelet';
import { readManifests } from '@podwright/manifests';
import { withDefaults } from '@podwright/pod-model';
import { readinessPolicies } from '@podwright/readiness-policies';
import { beforeAll, describe, expect, it, vi } from 'vitest';
import { blocksIn } from './pages.test-kit';
import { bundle, node, scratchFolder } from './standalone.test-kit';

vi.setConfig({ maxConcurrency: 3 });
const folder = scratchFolder();

function write({ place, language, source }) {
  const name = place.replaceAll(/\W/g, '-');
  const file = join(folder, `${name}.${language}`);
  writeFileSync(file, source);
  return { place, name, file, source };
}

describe('a block of code runs as a module of its own', () => {
  const blocks = blocksIn('ts', 'js').map(write);
  beforeAll(() => bundle(Object.fromEntries(blocks.map(({ name, file }) => [name, file])), folder), 60_000);

  it.concurrent.each(blocks.map(({ place, name }) => [place, name]))('%s', async (_, name) => {
    const failure = await node([`${name}.mjs`], { cwd: folder }).then(
      () => undefined,
      ({ killed, message }) => (killed ? 'It did not end by itself' : message),
    );
    expect(failure).toBeUndefined();
  });
});

describe('a block of YAML with a kind is valid', () => {
  const blocks = blocksIn('yaml').filter(({ source }) => /^kind:/m.test(source));

  it.each(blocks.map(write).map((block) => [block.place, block]))('%s', async (_, { file, source }) => {
    if (/^kind: KubeletConfiguration/m.test(source)) {
      const { table, unused } = await readConfiguration({ config: file });
      expect(unused(Object.keys(table))).toEqual([]);
      return;
    }
    const { diagnostics, pods } = await readManifests([file]);
    expect(diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
    for (const { pod } of pods) expect(await readinessPolicies().validate(withDefaults(pod))).toEqual([]);
  });
});
