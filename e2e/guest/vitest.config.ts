import { defineConfig } from 'vitest/config';
import { alias } from '../../vitest.config.ts';

export default defineConfig({
  resolve: { alias },
  test: {
    include: ['e2e/guest/*.test.ts'],
    reporters: ['verbose'],
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 120_000, interval: 1000 } },
  },
});
