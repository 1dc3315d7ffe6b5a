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
  const { version, nx, dependencies = {}, devDependencies = {} } = manifestOf(directory);

  it('has the tag of one layer', () => {
    expect(nx?.tags).toEqual([expect.stringMatching(/^layer:(base|subsystem|backend|plugin|assembly|testing)$/)]);
  });

  it('declares exactly what its source imports', () => {
    const imported = importsOf(join(directory, 'src'), (file) => !isTest(file)).filter(
      (each) => each !== `@podwright/${name}`,
    );
    // The prober has its siblings built in, so that it installs alone.
    const isBuiltIn = (each) => name === 'prober' && each.startsWith('@podwright/') && devDependencies[each];
    // Types that a dependency's own declarations import, and that it fails to bring.
    const declared = Object.keys(dependencies).filter((each) => !each.startsWith('@types/'));
    expect(declared.sort()).toEqual(imported.filter((each) => !isBuiltIn(each)));
  });

  it('finds what its tests and scripts import declared, by itself or by the root', () => {
    const imported = importsOf(directory, () => true);
    const declared = { ...dependencies, ...devDependencies, ...root.devDependencies };
    expect(imported.filter((each) => each !== `@podwright/${name}` && !declared[each])).toEqual([]);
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

/** The siblings whose change affects this package, through its source or its tests. */
function affecting(name, found = new Set()) {
  for (const each of importsOf(join(ROOT, 'packages', name), () => true)) {
    const sibling = /^@podwright\/(.+)/.exec(each)?.[1];
    if (sibling && !found.has(sibling)) affecting(sibling, found.add(sibling));
  }
  return [...found];
}

it.each(['testing', 'status-manager', 'runtime-cri', 'runtime-docker', 'runtime-process'])(
  'keeps %s, tests included, apart from the prober and the agent',
  (name) => {
    expect(affecting(name)).toContain('contracts');
    expect(affecting(name).filter((each) => each === 'prober' || each === 'agent')).toEqual([]);
  },
);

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
