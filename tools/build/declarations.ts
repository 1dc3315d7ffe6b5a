import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { rollup } from 'rollup';
import { dts } from 'rollup-plugin-dts';
import ts from 'typescript';
import { ROOT, type Library } from './workspace';

/** The text of each file, by its name. */
export type Declarations = Record<string, string>;

const PACKAGES = join(ROOT, 'packages');

/** One compiler pass serves every package. It checks no types: `npm run typecheck` does. */
function emit(all: Library[], outDir: string): void {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.base.json'), (path) => ts.sys.readFile(path)) as {
    config: unknown;
  };
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
  const emitting = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
  const sources = all.flatMap(({ entries }) => Object.values(entries));
  const { diagnostics } = ts.createProgram(sources, { ...options, ...emitting, rootDir: PACKAGES, outDir }).emit();
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
}

async function gather({ entries, dependencies }: Library, emitted: string, extension: string): Promise<Declarations> {
  const declarationOf = (source: string): string => join(emitted, relative(PACKAGES, source)).replace(/ts$/, 'd.ts');
  const bundle = await rollup({
    input: Object.fromEntries(Object.entries(entries).map(([name, source]) => [name, declarationOf(source)])),
    external: (id) => id.startsWith('node:') || dependencies.includes(id),
    plugins: [dts({ compilerOptions: { paths: { '@podwright/*': [join(emitted, '*/src/index.d.ts')] } } })],
    logLevel: 'silent',
  });
  const names = { entryFileNames: `[name]${extension}`, chunkFileNames: `shared${extension}` };
  const { output } = await bundle.generate({ ...names, hoistTransitiveImports: false });
  return Object.fromEntries(output.flatMap((file) => (file.type === 'chunk' ? [[file.fileName, file.code]] : [])));
}

/** Lends a function that gives what a package's exports reach, and nothing else, as one file for each entry. */
export async function withDeclarations<T>(
  all: Library[],
  use: (declarationsOf: (library: Library, extension?: '.d.ts' | '.d.cts') => Promise<Declarations>) => Promise<T>,
): Promise<T> {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const emitted = mkdtempSync(join(ROOT, '.cache', 'declarations-'));
  try {
    emit(all, emitted);
    return await use((library, extension = '.d.ts') => gather(library, emitted, extension));
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
