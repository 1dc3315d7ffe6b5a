import { defineConfig } from 'vitest/config';
import { alias } from '../vitest.config.ts';

const FIRST_LAB_ONLY = ['e2e/**/cri*', 'e2e/{cgroups,examples,prober}/**'];

export default defineConfig({
  resolve: { alias },
  test: {
    include: [process.env.E2E_AGENT === 'kubelet' ? 'e2e/conformance/*.test.ts' : 'e2e/**/*.test.ts'],
    exclude: [
      '**/node_modules/**',
      'e2e/install/**',
      ...(process.env.DOCKER_HOST ? FIRST_LAB_ONLY : ['e2e/**/docker*']),
    ],
    // There is one node, and each file runs an agent of its own on it.
    fileParallelism: false,
    maxConcurrency: 16,
    testTimeout: 180_000,
    hookTimeout: 90_000,
  },
});
