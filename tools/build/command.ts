import { defineConfig } from 'tsup';

/** The `podwright` command, with every dependency inside. Each `import()` becomes a chunk that loads on first use. */
export default defineConfig({
  entry: { cli: 'packages/cli/src/main.ts' },
  format: 'esm',
  target: 'node20',
  clean: true,
  splitting: true,
  minify: true,
  silent: true,
  removeNodeProtocol: false,
  noExternal: [/^(?!node:)/],
  // Bundled CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
