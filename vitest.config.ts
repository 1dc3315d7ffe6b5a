import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// nx sets this for every task, and it would colour the output of each program that a test starts.
delete process.env.FORCE_COLOR;

const packages = fileURLToPath(new URL('packages', import.meta.url));

/** Siblings resolve to their source, so that no test needs a build. */
export const alias = [
  { find: '@podwright/control/client', replacement: `${packages}/control/src/client/index.ts` },
  { find: '@podwright/prober/command', replacement: `${packages}/prober/src/command/index.ts` },
  { find: /^@podwright\/([\w-]+)$/, replacement: `${packages}/$1/src/index.ts` },
];

export default defineConfig({
  resolve: { alias },
  test: {
    include: ['**/*.test.ts'],
    exclude: ['**/node_modules/**', 'e2e/**'],
    testTimeout: 30_000,
    // By default one core is left free, which on a small machine is half of it.
    maxWorkers: availableParallelism(),
  },
});
