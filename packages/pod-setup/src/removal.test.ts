import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { detachMounts, forceRemoveTrees } from '@podwright/machine';
import { beforeEach, expect, it, vi } from 'vitest';
import { createLayout } from './layout';
import { removeVolumes } from './removal';
import { tempFolder } from './setup.test-kit';

const table = vi.hoisted(() => []);
vi.mock('@podwright/machine', async (original) => {
  const machine = await original();
  return { ...machine, detachMounts: vi.fn(), forceRemoveTrees: vi.fn(machine.forceRemoveTrees) };
});
vi.mock('node:fs/promises', async (original) => ({
  ...(await original()),
  readFile: async () => table.map((point) => `1 1 0:1 / ${point} rw - tmpfs tmpfs rw\n`).join(''),
}));
beforeEach(() => void vi.resetAllMocks());
const { signal } = new AbortController();

/** A pod with one volume of this kind, on a machine whose mount table has these paths of it. */
function machine(kindFolder, mountedAt = []) {
  const layout = createLayout({ rootDirectory: tempFolder() });
  const volume = layout.volume('u1', kindFolder, 'v');
  mkdirSync(volume, { recursive: true });
  table.splice(0, Infinity, ...mountedAt.map((path) => join(volume, path)));
  vi.mocked(detachMounts).mockImplementation(async () => void table.splice(0));
  return { volume, deps: { layout, volumeKinds: {}, runtime: {}, canMount: true } };
}

it('deletes once the mounts are detached', async () => {
  const { deps, volume } = machine('kubernetes.io~secret', ['.']);
  await removeVolumes(deps, 'u1', signal);
  expect([table, existsSync(volume)]).toEqual([[], false]);
});

it.each([
  ['it may not unmount', 'kubernetes.io~empty-dir', { canMount: false }],
  ['stays', 'kubernetes.io~empty-dir', { stays: true }],
  ['a plugin has left', 'podwright~nfs', { canMount: false, volumeKinds: { nfs: {} } }],
  ["is a storage driver's", 'kubernetes.io~csi', {}],
])('deletes nothing around a mount that %s', async (_, kindFolder, { stays, ...rest }) => {
  const { deps, volume } = machine(kindFolder, ['data']);
  writeFileSync(join(volume, 'data'), '');
  if (stays) vi.mocked(detachMounts).mockResolvedValue();
  await expect(removeVolumes({ ...deps, ...rest }, 'u1', signal)).rejects.toMatchObject({
    code: 'unsafe-path',
    message: expect.stringContaining(`${volume}/data is still mounted`),
  });
  expect([readdirSync(volume), table.length]).toEqual([['data'], 1]);
});

it("has removed a plugin's mount point before any walk begins, so that a late mount has nowhere to land", async () => {
  const { deps, volume } = machine('podwright~nfs', ['.']);
  const seen = [];
  vi.mocked(forceRemoveTrees).mockImplementation(async (trees) => {
    if (trees.includes(deps.layout.volumes('u1'))) seen.push(existsSync(volume));
  });
  await removeVolumes({ ...deps, volumeKinds: { nfs: {} } }, 'u1', signal);
  expect(seen).toEqual([false]);
});

it("removes the plain files in a plugin's folder", async () => {
  const { deps, volume } = machine('podwright~git');
  writeFileSync(join(volume, 'file'), '');
  await removeVolumes({ ...deps, volumeKinds: { git: {} } }, 'u1', signal);
  expect(existsSync(volume)).toBe(false);
});

it('has the runtime remove what the agent may not', async () => {
  const { deps } = machine('kubernetes.io~empty-dir');
  const runtime = { removeFolder: vi.fn() };
  await removeVolumes({ ...deps, runtime }, 'u1', signal);
  const trees = [deps.layout.subPaths('u1'), deps.layout.volumes('u1')];
  expect(forceRemoveTrees).toHaveBeenCalledExactlyOnceWith(trees, runtime, signal);
  expect(readdirSync(deps.layout.pod('u1'))).toEqual([]);
});
