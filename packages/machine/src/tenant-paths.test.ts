import { execFileSync } from 'node:child_process';
import { chmodSync, constants, mkdirSync, statfsSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { never, tempFolder } from './folder.test-kit';
import { withTenantFiles } from './tenant-files';
import { applyFsGroup, kindOfPath, makePath, measureFileSystem, measureTree, onTenantPath } from './tenant-paths';

const modeOf = (...path) => (statSync(join(...path)).mode & 0o7777).toString(8);

it('makes paths, and tells what one leads to', async () => {
  const folder = tempFolder();
  const at = (name) => join(folder, name);
  await makePath(at("a/-it's $x"), 'directory', never());
  await makePath(at('file'), 'file', never());
  symlinkSync('file', at('link'));
  symlinkSync('absent', at('dangling'));
  const paths = [at("a/-it's $x"), at('link'), '/dev/null', at('absent/'.repeat(100)), at('dangling')];
  const kinds = await Promise.all(paths.map((path) => kindOfPath(path, never())));
  expect(kinds).toEqual(['directory', 'file', 'character-device', undefined, undefined]);
  expect([modeOf(at('a')), modeOf(at('file'))]).toEqual(['755', '644']);
  await expect(kindOfPath(at('file/under'), never())).rejects.toThrow(`${at('file/under')}: Not a directory`);
});

it('leaves the thread pool free while more calls hang than it has threads, and an abort ends them', async () => {
  // Opening a FIFO blocks as a dead file system does.
  const fifo = join(tempFolder(), 'fifo');
  execFileSync('mkfifo', [fifo]);
  const controllers = Array.from({ length: 8 }, () => new AbortController());
  const calls = controllers.map(({ signal }) => makePath(fifo, 'file', signal).catch((error) => error.message));
  expect((await stat(fifo)).isFIFO()).toBe(true);
  expect(await kindOfPath(fifo, never())).toBe('other');
  for (const controller of controllers) controller.abort(new Error('enough'));
  expect(new Set(await Promise.all(calls))).toEqual(new Set(['enough']));
});

it('starts no process on a path while an earlier one cannot be killed', async () => {
  let exit;
  const controller = new AbortController();
  const stuck = { result: new Promise((resolve) => (exit = resolve)), kill() {}, unref: vi.fn() };
  const first = onTenantPath('/hung', controller.signal, () => stuck);
  controller.abort(new Error('enough'));
  const start = vi.fn(() => ({ ...stuck, result: Promise.resolve('done') }));
  const second = onTenantPath('/hung', never(), start);
  await expect(first).rejects.toThrow('enough');
  expect([stuck.unref.mock.calls.length, start.mock.calls.length]).toEqual([1, 0]);
  exit();
  expect(await second).toBe('done');
});

describe('withTenantFiles', () => {
  it("makes calls in another process, and passes on Node's errors", async () => {
    const folder = tempFolder();
    await withTenantFiles(folder, never(), async (files) => {
      expect(files.pid).not.toBe(process.pid);
      expect((await files.lstat(folder)).ino).toBe(statSync(folder, { bigint: true }).ino);
      await expect(files.mkdir(folder)).rejects.toMatchObject({ code: 'EEXIST', syscall: 'mkdir' });
    });
  });

  it('kills the helper when a call hangs and is aborted', async () => {
    const fifo = join(tempFolder(), 'fifo');
    execFileSync('mkfifo', [fifo]);
    const controller = new AbortController();
    let pid;
    const work = async (files) => {
      ({ pid } = files);
      await files.lstat(fifo);
      const opening = files.open(fifo, constants.O_RDONLY);
      controller.abort(new Error('enough'));
      await opening;
    };
    await expect(withTenantFiles(fifo, controller.signal, work)).rejects.toThrow('enough');
    await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), 20_000);
  });
});

describe.runIf(process.platform === 'linux')('on Linux', () => {
  it('measures a tree without following links, and its file system', async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, 'file'), crypto.getRandomValues(new Uint8Array(65_536)));
    symlinkSync('/usr', join(folder, 'link'));
    const { bytes, inodes } = await measureTree(folder, never());
    expect([inodes, bytes >= 65_536 && bytes < 131_072]).toEqual([3, true]);
    await expect(measureTree(join(folder, 'absent'), never())).rejects.toMatchObject({ code: 'not-found' });
    const { blocks, bsize } = statfsSync(folder);
    expect((await measureFileSystem(folder, never())).capacityBytes).toBe(blocks * bsize);
  });

  it('applies fsGroup, following no link, and under OnRootMismatch only if the root differs', async () => {
    const [volume, outside] = [tempFolder(), tempFolder()];
    const fsGroup = process.getuid() === 0 ? 4321 : process.getgid();
    mkdirSync(join(volume, 'folder'), { mode: 0o700 });
    writeFileSync(join(volume, 'folder/-file'), '', { mode: 0o500 });
    symlinkSync(outside, join(volume, 'link'));
    await applyFsGroup(volume, { fsGroup, fsGroupChangePolicy: 'OnRootMismatch' }, never());
    expect(['.', 'folder', 'folder/-file', 'link'].map((name) => modeOf(volume, name))).toEqual([
      '2770',
      '2770',
      '760',
      '700',
    ]);
    expect([statSync(join(volume, 'folder/-file')).gid, statSync(outside).gid]).toEqual([fsGroup, process.getgid()]);

    chmodSync(join(volume, 'folder/-file'), 0o600);
    await applyFsGroup(volume, { fsGroup, fsGroupChangePolicy: 'OnRootMismatch' }, never());
    expect(modeOf(volume, 'folder/-file')).toBe('600');
    await applyFsGroup(volume, { fsGroup }, never());
    expect(modeOf(volume, 'folder/-file')).toBe('660');
  });
});
