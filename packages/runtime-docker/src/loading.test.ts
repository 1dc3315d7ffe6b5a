import { expect, it, vi } from 'vitest';
import { fakeDaemon } from './daemon.test-kit';

const loaded = vi.hoisted(() => vi.fn());
vi.mock('dockerode', (original) => (loaded(), original()));

it('loads dockerode at the first call, and not before', async () => {
  const { runtime, signal } = await fakeDaemon();
  expect(loaded).not.toHaveBeenCalled();
  await runtime.info(signal);
  expect(loaded).toHaveBeenCalledOnce();
});
