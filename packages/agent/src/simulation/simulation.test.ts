import fc from 'fast-check';
import { it } from 'vitest';
import { scenario } from './scenario.test-kit';
import { simulate } from './simulate.test-kit';

// SEEDS=50000 runs more; SEEDS=1 FIRST_SEED=1234 runs one again.
const count = Number(process.env.SEEDS ?? 300);
const first = Number(process.env.FIRST_SEED ?? 1);

// Each abort makes an error, whose stack costs a twentieth of the time. A breach has a trace of its own.
Error.stackTraceLimit = count === 1 ? 20 : 0;

it(`holds every invariant through ${count} histories`, { timeout: 60_000 + count * 500 }, async () => {
  for (let seed = first; seed < first + count; seed++) {
    // On a failure fast-check prints the seed and the smallest scenario that still fails.
    await fc.assert(fc.asyncProperty(scenario, simulate), {
      seed,
      numRuns: 1,
      unbiased: true,
      includeErrorInReport: true,
    });
  }
});
