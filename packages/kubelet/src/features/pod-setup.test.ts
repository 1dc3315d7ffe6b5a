import { expect, it, vi } from 'vitest';
import { pluginsFor } from '../kubelet.test-kit';

const kernel = vi.hoisted(() => new Map());
vi.mock('node:fs/promises', async (importOriginal) => {
  const fs = await importOriginal();
  return { ...fs, readFile: async (path, ...rest) => kernel.get(path) ?? fs.readFile(path, ...rest) };
});

it.each([
  [4_194_304, 16_000],
  [16_000, 200_000],
])('takes reserved pids off the lesser of a pid_max of %i and a threads-max of %i', async (pids, threads) => {
  kernel.set('/proc/sys/kernel/pid_max', `${pids}\n`).set('/proc/sys/kernel/threads-max', `${threads}\n`);
  await pluginsFor({ kubeReserved: { pid: '15999' } });
  await expect(pluginsFor({ kubeReserved: { pid: '16000' } })).rejects.toThrow('every pid');
});
