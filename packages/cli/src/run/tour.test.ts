import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { workspace } from '../command.test-kit';

const TOUR = fileURLToPath(new URL('../../../../examples/tour.yaml', import.meta.url));

it('gives the tour: a sidecar first, Ready, a liveness restart, and a good end', { timeout: 60_000 }, async () => {
  const { podwright, folder } = workspace();
  expect((await podwright('validate', '--strict', TOUR)).code).toBe(0);
  const { code, out } = await podwright('run', '--runtime', 'process', '--root-dir', folder, TOUR);
  const steps = [
    'queue +▸ started',
    'worker ▸ started',
    '✓ Ready',
    'Killed: its liveness',
    'restart 1',
    'order 6',
    '✓ Succeeded',
  ];
  expect([code, out]).toEqual([0, expect.stringMatching(steps.join('[^]*'))]);
});
