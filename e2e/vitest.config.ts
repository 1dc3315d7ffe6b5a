import { defineConfig } from 'vitest/config';
import { alias } from '../vitest.config.ts';

const FIRST_LAB_ONLY = ['e2e/**/cri*', 'e2e/{cgroups,prober}/**', 'e2e/examples/worker-runtime*'];
/** What these are about lies above the runtime, so a short run is content with one backend. */
const ABOVE_THE_RUNTIME = [
  'e2e/conformance/{departures,policies,service}.test.ts',
  'e2e/faults/{api-server,full-disk,restarted-agent}.test.ts',
  'e2e/node/{cluster-certificates,cluster-node,cluster-pods,cluster-static-pods,cluster-tokens,housekeeping,server,setup-machine,updates}.test.ts',
  'e2e/run/own-source.test.ts',
];
const NOT_ON_DOCKER = [...FIRST_LAB_ONLY, ...(process.env.E2E_SHORT ? ABOVE_THE_RUNTIME : [])];

export default defineConfig({
  resolve: { alias },
  test: {
    include: [process.env.E2E_AGENT === 'kubelet' ? 'e2e/conformance/*.test.ts' : 'e2e/**/*.test.ts'],
    exclude: [
      '**/node_modules/**',
      'e2e/{guest,install}/**',
      ...(process.env.DOCKER_HOST ? NOT_ON_DOCKER : ['e2e/**/docker*']),
    ],
    // There is one node, and each file runs an agent of its own on it.
    fileParallelism: false,
    maxConcurrency: 16,
    testTimeout: 180_000,
    hookTimeout: 90_000,
  },
});
