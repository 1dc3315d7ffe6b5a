import type { Plugin } from 'esbuild';
import { defineConfig } from 'tsup';
import { notices } from './notices';

/**
 * dockerode loads an SSH client, gRPC and tar packing as it starts, for remote daemons and image builds. Podwright does
 * neither, and the SSH client has native parts that cannot be bundled.
 */
const slimDockerode: Plugin = {
  name: 'slim-dockerode',
  setup(build) {
    build.onResolve({ filter: /^(\.\/(ssh|session|buildkit)|tar-fs|@balena\/dockerignore)$/ }, ({ importer, path }) =>
      /node_modules\/(dockerode|docker-modem)\//.test(importer) ? { path, namespace: 'left-out' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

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
  esbuildPlugins: [slimDockerode, notices],
  noExternal: [/^(?!node:)/],
  // Bundled CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
