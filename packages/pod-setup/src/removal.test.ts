import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { createLayout } from './layout';
import { mountsUnder } from './machine/mounts';
import { removeVolumes } from './removal';
import { tempFolder } from './setup.test-kit';

vi.mock('./machine/mounts');
const { signal } = new AbortController();

/** A pod with one volume of this kind, on a machine whose mount table is `table`. */
function machine(kind, mountedAt = []) {
  const layout = createLayout({ rootDirectory: tempFolder() });
  const volume = layout.volume('u1', kind, 'v');
  mkdirSync(volume, { recursive: true });
  const table = mountedAt.map((path) => join(volume, path));
  vi.mocked(mountsUnder).mockImplementation(async (folder) => table.filter((point) => point.startsWith(folder)));
  const mounter = { detach: vi.fn(async () => void table.pop()) };
  return { volume, table, workshop: { layout, volumeKinds: {}, runtime: {}, mounter, run: vi.fn(async () => {}) } };
}

it('deletes only once every mount is gone, stacked ones too', async () => {
  const { workshop, table } = machine('kubernetes.io~secret', ['.', '.']);
  workshop.run.mockImplementation(async () => expect(table).toEqual([]));
  await removeVolumes(workshop, 'u1', signal);
  expect(workshop.run).toHaveBeenCalledOnce();
});

it.each([
  ['it may not unmount', 'kubernetes.io~empty-dir', () => undefined],
  ['stays', 'kubernetes.io~empty-dir', () => ({ detach: async () => {} })],
  ["is a storage driver's", 'kubernetes.io~csi', (mounter) => mounter],
])('deletes nothing around a mount that %s', async (_, kind, mounterFor) => {
  const { workshop, volume, table } = machine(kind, ['data']);
  await expect(
    removeVolumes({ ...workshop, mounter: mounterFor(workshop.mounter) }, 'u1', signal),
  ).rejects.toMatchObject({
    code: 'unsafe-path',
    message: expect.stringContaining(`${volume}/data is still mounted`),
  });
  expect(workshop.run).not.toHaveBeenCalled();
  expect(table).toHaveLength(1);
});

it('has the runtime remove what the agent may not', async () => {
  const { workshop } = machine('kubernetes.io~empty-dir');
  workshop.run.mockRejectedValueOnce(new Error('Permission denied'));
  const runtime = { removeFolder: async (path) => rmSync(path, { recursive: true }) };
  await removeVolumes({ ...workshop, runtime }, 'u1', signal);
  expect(readdirSync(workshop.layout.pod('u1'))).toEqual([]);
});
