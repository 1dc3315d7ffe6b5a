import { defineConfig } from 'tsup';

/** How each library is built. tsup runs in the package's folder and leaves its declared dependencies external. */
export default defineConfig({
  entry: ['src/index.ts'],
  format: 'esm',
  target: 'node20',
  clean: true,
  removeNodeProtocol: false,
  dts: { compilerOptions: { ignoreDeprecations: '6.0' } },
});
