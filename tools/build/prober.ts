import { copyFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { defineConfig, type Options } from 'tsup';

// tsup runs in the package's folder.
const root = resolve('../..');
const library = { index: 'src/index.ts', command: 'src/command/index.ts' };

const common: Options = {
  target: 'node20',
  clean: true,
  splitting: true,
  treeshake: true,
  minify: true,
  removeNodeProtocol: false,
  noExternal: [/^@podwright\//],
  dts: {
    entry: library,
    compilerOptions: {
      ignoreDeprecations: '6.0',
      baseUrl: root,
      paths: { '@podwright/*': ['packages/*/src/index.ts'] },
    },
  },
};

/** `@podwright/prober` is installed alone, so what it uses of its siblings goes inside it, types included. */
export default defineConfig([
  { ...common, format: 'esm', entry: { ...library, bin: 'src/command/bin.ts' }, outDir: 'dist/esm' },
  {
    ...common,
    format: 'cjs',
    entry: library,
    outDir: 'dist/cjs',
    onSuccess: () => copyFile(`${root}/LICENSE`, 'dist/LICENSE'),
  },
]);
