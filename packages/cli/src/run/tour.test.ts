import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, it } from 'vitest';
import { workspace } from '../command.test-kit';

const TOUR = readFileSync(new URL('../../../../examples/tour.yaml', import.meta.url), 'utf8');

/** Below the ports that the kernel hands out, so that no other socket takes it while the worker restarts. */
async function freePort(from: number): Promise<string> {
  const port = from + randomInt(2000);
  const server = createServer();
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    await once(server.close(), 'close');
    return String(port);
  } catch (error) {
    if (error.code !== 'EADDRINUSE') throw error;
    return freePort(from);
  }
}

it('gives the tour: a sidecar first, Ready, a liveness restart, and a good end', { timeout: 60_000 }, async () => {
  const { podwright, folder, file } = workspace();
  const tour = file(
    'tour.yaml',
    TOUR.replaceAll('28471', await freePort(22_000)).replaceAll('28472', await freePort(24_000)),
  );
  expect((await podwright('validate', '--strict', tour)).code).toBe(0);
  const { code, out, err } = await podwright('run', '--runtime', 'process', '--root-dir', folder, tour);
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
  expect(err).toMatch(/^\S+ note: .*\n$/);
});
