import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { never, tempFolder } from './folder.test-kit';
import { detachMounts, mountAt, parseMountTable, readMountTable } from './mounts';
import { runProgram } from './programs';
import { forceRemoveTrees, removeTrees } from './removal';

const machine = vi.hoisted(() => ({ points: [], reads: 0 }));
vi.mock('./programs', { spy: true });
vi.mock('node:fs/promises', async (original) => ({
  ...(await original()),
  async readFile() {
    machine.reads++;
    const table = machine.points.map((point) => `1 1 0:1 / ${point} rw - tmpfs tmpfs rw\n`).join('');
    return new Promise((resolve) => setImmediate(resolve, table));
  },
}));

it('reads any mount point from the mount table', () => {
  const escape = (path) =>
    path.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`);
  const path = fc.string({ unit: fc.constantFrom(...' \t\n\\/a040é') }).map((text) => `/${text}`);
  const check = (points) => {
    const table = points.map((point) => `36 35 98:0 /a ${escape(point)} ro shared:1 - ext4 /dev/vda rw\n`).join('');
    const rest = { root: '/a', device: '98:0', type: 'ext4', source: '/dev/vda', options: ['ro', 'rw'] };
    expect(parseMountTable(table)).toEqual(points.map((point) => ({ point, ...rest })));
  };
  fc.assert(fc.property(fc.array(path), check), { seed: 1 });
});

it('shares a read of the table, but never one that began before the call', async () => {
  Object.assign(machine, { points: ['/old'], reads: 0 });
  const first = readMountTable();
  await Promise.resolve();
  machine.points = ['/new'];
  const tables = await Promise.all([first, readMountTable(), readMountTable()]);
  expect(tables.map(([{ point }]) => point)).toEqual(['/old', '/new', '/new']);
  expect(machine.reads).toBe(2);
});

it('finds a mount under a root folder that is a link, and removes nothing around it', async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, 'real/pod/data'), { recursive: true });
  symlinkSync('real', join(folder, 'root'));
  machine.points = [join(folder, 'real/pod/data')];
  expect(await mountAt(join(folder, 'root/pod/data'))).toMatchObject({ point: machine.points[0], type: 'tmpfs' });
  expect(await mountAt(join(folder, 'root/pod'))).toBeUndefined();
  await expect(removeTrees([join(folder, 'root/pod')], never())).rejects.toMatchObject({ code: 'unsafe-path' });
  expect(existsSync(join(folder, 'real/pod/data'))).toBe(true);
});

it('finds a mount whose name the table escapes', async () => {
  const point = join(tempFolder(), 'my data');
  machine.points = [point.replace(' ', '\\040')];
  expect(await mountAt(point)).toMatchObject({ point });
});

it('removes trees without following links, and passes over those that are missing', async () => {
  const [folder, outside] = [tempFolder(), tempFolder()];
  writeFileSync(join(outside, 'kept'), '');
  mkdirSync(join(folder, 'tree/deep'), { recursive: true });
  for (const link of ['link', 'tree/deep/link']) symlinkSync(outside, join(folder, link));
  const trees = ['tree', 'link', 'absent'].map((name) => join(folder, name));
  await removeTrees(trees, never());
  expect([trees.filter(existsSync), existsSync(join(outside, 'kept'))]).toEqual([[], true]);
});

describe('a forced removal', () => {
  const denied = new PodwrightError('operation-failed', 'Permission denied');
  /** A folder and a link to another, on which the first program fails. */
  function refusedTrees(fail = () => Promise.reject(denied)) {
    const [tree, link] = ['tree', 'link'].map((name) => join(tempFolder(), name));
    mkdirSync(tree);
    symlinkSync(tempFolder(), link);
    vi.mocked(runProgram).mockClear().mockImplementationOnce(fail);
    return [tree, link];
  }

  it('has the runtime remove the folders that the agent may not, and hands it no link', async () => {
    const [trees, runtime] = [refusedTrees(), { removeFolder: vi.fn() }];
    await forceRemoveTrees(trees, runtime, never());
    expect(runtime.removeFolder.mock.calls.map(([path]) => path)).toEqual([trees[0]]);
    expect(trees.filter(existsSync)).toEqual([]);
  });

  it('otherwise makes them writable, and tries again even if that fails in part', async () => {
    const trees = refusedTrees();
    vi.mocked(runProgram).mockRejectedValueOnce(denied);
    await forceRemoveTrees(trees, {}, never());
    expect(vi.mocked(runProgram).mock.calls[1][0]).toEqual(['chmod', '-R', 'u+rwX', trees[0]]);
    expect(trees.filter(existsSync)).toEqual([]);
  });

  it('stops at a mount that has appeared since the first attempt', async () => {
    const runtime = { removeFolder: vi.fn() };
    const trees = refusedTrees(() => {
      machine.points = [join(trees[0], 'data')];
      return Promise.reject(denied);
    });
    await expect(forceRemoveTrees(trees, runtime, never())).rejects.toMatchObject({ code: 'unsafe-path' });
    expect(runtime.removeFolder).not.toHaveBeenCalled();
  });
});

it('detaches stacked mounts, and makes a tree private first if it has mounts within', async () => {
  machine.points = ['/x/a', '/x/a-b', '/x/a-b', '/x/a/in', '/y'];
  const calls = [];
  await vi.mocked(runProgram).withImplementation(
    async (command) => {
      const point = command.at(-1);
      calls.push(`${command.at(-2)} ${point}`);
      if (command[0] !== 'umount') return '';
      machine.points.splice(machine.points.indexOf(point), 1);
      machine.points = machine.points.filter((other) => !other.startsWith(`${point}/`));
      return '';
    },
    () => detachMounts(['/x'], never()),
  );
  expect(calls).toEqual(['-l /x/a-b', '--make-rprivate /x/a', '-l /x/a', '-l /x/a-b']);
  expect(machine.points).toEqual(['/y']);
});
