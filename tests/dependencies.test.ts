import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';
import { libraries, ROOT } from '../tools/build/workspace';

const manifestOf = (directory) => JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
const root = manifestOf(ROOT);
const isTest = (file) => /\.test(-kit)?\.ts$/.test(file);

/** The packages that the chosen files under a folder import, for their types alone or lazily too. */
function importsOf(folder, isChosen) {
  const files = readdirSync(folder, { recursive: true }).filter(
    (file) => /\.m?[jt]s$/.test(file) && !/^(dist|node_modules)\//.test(file) && isChosen(file),
  );
  const specifiers = files.flatMap((file) => ts.preProcessFile(readFileSync(join(folder, file), 'utf8')).importedFiles);
  const names = specifiers.flatMap(({ fileName }) => /^(?!\.|node:)(?:@[^/]+\/)?[^/]+/.exec(fileName) ?? []);
  return [...new Set(names)].sort();
}

describe.each(libraries())('$name', ({ name, directory }) => {
  const { version, dependencies = {}, devDependencies = {} } = manifestOf(directory);

  it('declares exactly what its source imports', () => {
    const imported = importsOf(join(directory, 'src'), (file) => !isTest(file));
    // The prober has its siblings built in, so that it installs alone.
    const isBuiltIn = (each) => name === 'prober' && each.startsWith('@podwright/') && devDependencies[each];
    expect(Object.keys(dependencies).sort()).toEqual(imported.filter((each) => !isBuiltIn(each)));
  });

  it('finds what its tests and scripts import declared, by itself or by the root', () => {
    const imported = importsOf(directory, () => true);
    const declared = { ...dependencies, ...devDependencies, ...root.devDependencies };
    expect(imported.filter((each) => !each.startsWith('@podwright/') && !declared[each])).toEqual([]);
    expect(imported).toEqual(expect.arrayContaining(Object.keys(devDependencies)));
  });

  it("has the root's version, and pins its siblings to it and the rest exactly", () => {
    expect(version).toBe(root.version);
    for (const [dependency, range] of Object.entries({ ...dependencies, ...devDependencies })) {
      if (dependency.startsWith('@podwright/')) expect(range, dependency).toBe(root.version);
      else expect(range, dependency).toMatch(/^\d+\.\d+\.\d+$/);
    }
  });
});

it.each(['e2e', 'examples', 'tests', 'tools'])('declares in the root what %s imports', (folder) => {
  const imported = importsOf(join(ROOT, folder), () => true);
  expect(imported.filter((each) => !each.startsWith('@podwright/') && !root.devDependencies[each])).toEqual([]);
});

it('lets an example import a package only as its users can', () => {
  const examples = join(ROOT, 'examples');
  const files = readdirSync(examples, { recursive: true }).filter((file) => /\.m?[jt]s$/.test(file) && !isTest(file));
  expect(files).not.toEqual([]);
  for (const file of files) {
    for (const { fileName } of ts.preProcessFile(readFileSync(join(examples, file), 'utf8')).importedFiles) {
      expect(fileName, file).toMatch(/^(node:|\.\/|@podwright\/[\w-]+$)/);
    }
  }
});
