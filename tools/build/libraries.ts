// Builds the packages in the given folders, or all of them, each into its own dist/.
import { copyFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build, type Options } from 'tsup';
import { withDeclarations } from './declarations';
import { libraries, ROOT, type Library } from './workspace';

interface Output extends Options {
  format: 'esm' | 'cjs';
  outDir: string;
}

/** The prober is installed alone and by anyone, so it is small, has a command, and serves CommonJS too. */
function outputsOf({ name, directory, entries }: Library): Output[] {
  const dist = join(directory, 'dist');
  if (name !== 'prober') return [{ format: 'esm', entry: entries, outDir: dist }];
  const small = { minify: true, treeshake: true };
  const bin = join(directory, 'src/command/bin.ts');
  return [
    { ...small, format: 'esm', entry: { ...entries, bin }, outDir: join(dist, 'esm') },
    { ...small, format: 'cjs', entry: entries, outDir: join(dist, 'cjs') },
  ];
}

const chosen = libraries(process.argv.slice(2).map((folder) => basename(folder)));
// tsup reads the package.json of the working directory, and the root's has no dependencies to leave out.
process.chdir(ROOT);

await withDeclarations(chosen, async (declarationsOf) => {
  for (const library of chosen) {
    await rm(join(library.directory, 'dist'), { recursive: true, force: true });
    await copyFile('LICENSE', join(library.directory, 'LICENSE'));
    for (const output of outputsOf(library)) {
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
    }
  }
});
