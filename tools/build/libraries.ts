// Builds the packages in the given folders, or all of them, each into its own dist/.
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { build, type Options } from 'tsup';
import { withDeclarations } from './declarations';
import { libraries, ROOT, type Library } from './workspace';

interface Output extends Options {
  format: 'esm' | 'cjs';
  outDir: string;
}

/** The prober is installed alone and by anyone, so it is small, has a command, and serves CommonJS too. */
function outputOf({ name, directory, entries }: Library): Output {
  const dist = join(directory, 'dist');
  if (name !== 'prober') return { format: 'esm', entry: entries, outDir: dist };
  const entry = { ...entries, bin: join(directory, 'src/command/bin.ts') };
  return { format: 'cjs', entry, outDir: join(dist, 'cjs'), minify: true, treeshake: true };
}

/** ES modules that re-export the CommonJS ones, so that the tarball holds the code once. */
async function wrapAsEsm({ entries }: Library, cjs: string): Promise<void> {
  // A bundler that writes an ES module has no `require` to leave Node's own modules to.
  for (const name of (await readdir(cjs)).filter((file) => file.endsWith('.cjs'))) {
    const code = await readFile(join(cjs, name), 'utf8');
    await writeFile(join(cjs, name), code.replace(/\brequire\((?=['"][a-z])/g, 'process.getBuiltinModule('));
  }
  await mkdir(join(cjs, '../esm'));
  for (const name of Object.keys(entries)) {
    const names = Object.keys(createRequire(import.meta.url)(join(cjs, `${name}.cjs`)) as object);
    await writeFile(join(cjs, `../esm/${name}.js`), `export { ${names.join(', ')} } from '../cjs/${name}.cjs';\n`);
    await writeFile(join(cjs, `../esm/${name}.d.ts`), `export * from '../cjs/${name}.cjs';\n`);
  }
}

const chosen = libraries(process.argv.slice(2).map((folder) => basename(folder)));
// tsup reads the package.json of the working directory, and the root's has no dependencies to leave out.
process.chdir(ROOT);

await withDeclarations(chosen, async (declarationsOf) => {
  for (const library of chosen) {
    await rm(join(library.directory, 'dist'), { recursive: true, force: true });
    await copyFile('LICENSE', join(library.directory, 'LICENSE'));
    const output = outputOf(library);
    await build({
      ...output,
      config: false,
      target: 'node20',
      splitting: true,
      silent: true,
      removeNodeProtocol: false,
      external: library.dependencies,
    });
    const declarations = await declarationsOf(library, output.format === 'cjs' ? '.d.cts' : '.d.ts');
    for (const [name, text] of Object.entries(declarations)) await writeFile(join(output.outDir, name), text);
    if (output.format === 'cjs') await wrapAsEsm(library, output.outDir);
  }
});
