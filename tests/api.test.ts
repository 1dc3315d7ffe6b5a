import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { apiReport } from '../tools/api/report';
import { ROOT } from '../tools/build/workspace';

it('has the public API that api/ reports', { timeout: 120_000 }, async () => {
  const advice = 'The public API has changed. If that is meant, run `npm run api` and commit the result';
  const report = await apiReport();
  expect(readdirSync(join(ROOT, 'api')).sort(), advice).toEqual(Object.keys(report).sort());
  for (const [name, text] of Object.entries(report)) {
    expect.soft(text, advice).toBe(readFileSync(join(ROOT, 'api', name), 'utf8'));
  }
});
