import type { Plugin } from 'esbuild';
import { defineConfig } from 'tsup';
import { notices } from './notices';

/** What dependencies require for work that Podwright never asks of them. */
const UNUSED = [
  // For remote daemons and image builds. The SSH client has native parts that cannot be bundled.
  {
    by: /node_modules\/(dockerode|docker-modem)\//,
    filter: /^(\.\/(ssh|session|buildkit)|tar-fs|@balena\/dockerignore)$/,
  },
  // For channelz and load reports. It is a third of gRPC's code, which every node would parse as it starts.
  { by: /node_modules\/@grpc\/grpc-js\//, filter: /^@grpc\/proto-loader$/ },
];

const leaveOutUnused: Plugin = {
  name: 'leave-out-unused',
  setup(build) {
    for (const { by, filter } of UNUSED) {
      build.onResolve({ filter }, ({ importer, path }) =>
        by.test(importer) ? { path, namespace: 'left-out' } : undefined,
      );
    }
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
  esbuildPlugins: [leaveOutUnused, notices],
  noExternal: [/^(?!node:)/],
  // Bundled CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
});
