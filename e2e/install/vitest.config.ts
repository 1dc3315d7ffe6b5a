import { defineConfig } from 'vitest/config';

// These install from the package registry, so they run outside the lab, after `npm run pack`.
export default defineConfig({
  test: {
    include: ['e2e/install/*.test.ts'],
    maxWorkers: 2,
    maxConcurrency: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
