import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { blocksIn } from '../../tests/pages.test-kit';
import { emptyFolder, expectToRunPods, version } from './stranger.test-kit';

const { devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const command = resolve(`out/podwright-${version}.tgz`);
const libraries = readdirSync('packages').map((name) => [name, resolve(`out/podwright-${name}-${version}.tgz`)]);
const tool = (name) => resolve('node_modules/.bin', name);

describe('the command', () => {
  const machine = emptyFolder();
  const flags = ['--global', '--offline', '--ignore-scripts', '--prefix', machine.path];
  beforeAll(() => machine.run('npm', 'install', ...flags, command));

  it('installs with no network and no scripts, and runs a pod', () => expectToRunPods(machine, 'bin/podwright'));

  it('carries the licences of what is bundled in it', () => {
    const notices = readFileSync(`${machine.path}/lib/node_modules/podwright/dist/THIRD-PARTY-NOTICES.txt`, 'utf8');
    const bundled = libraries
      .flatMap(([name]) => Object.entries(JSON.parse(readFileSync(`packages/${name}/package.json`)).dependencies ?? {}))
      .filter(([name]) => !/^@(podwright|types)\//.test(name));
    for (const [name, pinned] of bundled) expect(notices).toContain(`\n${name} ${pinned} (`);
    expect(notices).toContain('Permission is hereby granted');
  });
});

describe('the libraries, in a strict TypeScript project', () => {
  const project = emptyFolder();
  const compilerOptions = {
    strict: true,
    noUncheckedIndexedAccess: true,
    skipLibCheck: false,
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    allowJs: true,
    checkJs: true,
    rootDir: 'src',
    outDir: 'built',
  };

  beforeAll(async () => {
    project.write('package.json', '{ "type": "module" }');
    project.write('tsconfig.json', JSON.stringify({ compilerOptions, include: ['src'] }));
    const tools = ['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
    await project.run('npm', 'install', '--ignore-scripts', command, ...libraries.map(([, file]) => file), ...tools);
    cpSync('examples', `${project.path}/src`, { recursive: true, filter: (file) => !file.endsWith('.test.ts') });
    for (const { place, source } of blocksIn('ts')) project.write(`src/${place.replaceAll(/\W/g, '-')}.ts`, source);
    const everything = libraries.map(([name], index) => `export * as library${index} from '@podwright/${name}';`);
    project.write('src/everything.ts', everything.join('\n'));
    project.write('src/required.cts', everything.join('\n'));
  });

  it("compiles the examples and the manual's TypeScript, and runs a pod on an agent of its own", async () => {
    await project.run('node_modules/.bin/tsc');
    await project.run('node', 'built/everything.js');
    await project.run('node', 'built/required.cjs');
    expect(await project.run('node', 'built/minimal-agent.js')).toMatch(/hello Running\n(.*\n)*hello Succeeded\n$/);
  });

  it('has the command beside them', () => expectToRunPods(project, 'node_modules/.bin/podwright'));
});

describe.concurrent.each([['podwright', command], ...libraries])('the tarball of %s', (name, tarball) => {
  const { run } = emptyFolder();

  it('has its README and the licence, and else only what is built', async () => {
    const files = (await run('tar', '-tzf', tarball)).trim().split('\n');
    const others = files.filter((file) => !file.startsWith('package/dist/')).sort();
    expect(others).toEqual(['package/LICENSE', 'package/README.md', 'package/package.json']);
  });

  it('passes publint', () => run(tool('publint'), 'run', '--strict', tarball));

  // The prober alone serves CommonJS too.
  it('passes are-the-types-wrong', () =>
    run(tool('attw'), '--no-definitely-typed', '--profile', name === 'prober' ? 'strict' : 'esm-only', tarball));
});
