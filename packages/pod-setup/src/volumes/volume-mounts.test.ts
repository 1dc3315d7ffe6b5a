import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { checkHostPath, mount, withTenantFiles } from '@podwright/machine';
import { container, pod } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { base64, EVERYTHING, podWithVolume, read, soon, startSetup, tempFolder } from '../setup.test-kit';

vi.mock('@podwright/machine', async (original) => {
  const machine = await original();
  const spied = { checkHostPath: vi.fn(machine.checkHostPath), withTenantFiles: vi.fn(machine.withTenantFiles) };
  return { ...machine, ...spied, mount: vi.fn(async () => {}) };
});

it('an emptyDir is open to any user, and is adopted with its files and mode', async () => {
  const { mounted, root } = startSetup();
  const folder = await mounted(podWithVolume({}));
  expect(statSync(folder).mode & 0o777).toBe(0o777);
  writeFileSync(join(folder, 'note'), 'kept');
  chmodSync(folder, 0o700);
  expect(await startSetup({ rootDirectory: root }).mounted(podWithVolume({}))).toBe(folder);
  expect([read(folder, 'note'), statSync(folder).mode & 0o777]).toEqual(['kept', 0o700]);
});

describe('hostPath', () => {
  it.each([
    ['', 'absent', false],
    ['DirectoryOrCreate', 'new/deep', true],
    ['FileOrCreate', 'new', true],
    ['Directory', '.', true],
  ])('of type "%s" is mounted', async (type, name, exists) => {
    const path = join(tempFolder(), name);
    expect(await startSetup().mounted(podWithVolume({ hostPath: { path, type } }))).toBe(path);
    expect(existsSync(path)).toBe(exists);
  });

  it.each([
    ['Directory', 'absent', 'directory'],
    ['FileOrCreate', '.', 'file'],
    ['Socket', '.', 'socket file'],
    ['CharDevice', '.', 'character device'],
    ['BlockDevice', '.', 'block device'],
  ])('of type %s is checked', async (type, name, noun) => {
    const path = join(tempFolder(), name);
    await expect(startSetup().mounted(podWithVolume({ hostPath: { path, type } }))).rejects.toThrow(
      `${path} is not a ${noun}`,
    );
  });

  it('that hangs has its own pod wait, which says for what, and takes eight checks at the most', async () => {
    const { setup, clock, mounted } = startSetup();
    const volumes = Array.from({ length: 20 }, (_, n) => ({ name: `v${n}`, hostPath: { path: `/hung/${n}` } }));
    const app = container('app', { volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/${name}` })) });
    const [controller, reportWaiting] = [new AbortController(), vi.fn()];
    const hang = vi.fn(
      (_, signal) => new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    );
    await vi.mocked(checkHostPath).withImplementation(hang, async () => {
      const preparing = setup.prepare(
        pod({ volumes, containers: [app] }, { uid: 'hung' }),
        controller.signal,
        reportWaiting,
      );
      await soon(() => expect(hang).toHaveBeenCalledTimes(8));
      await mounted(podWithVolume({ emptyDir: {} }));
      await clock.advance(1000);
      controller.abort(new Error('deleted'));
      await expect(preparing).rejects.toThrow('deleted');
    });
    expect(reportWaiting.mock.calls[0]).toEqual([
      'Waiting for volume "v0" (the file system of /hung/0 does not answer)',
    ]);
    expect(hang).toHaveBeenCalledTimes(8);
  });
});

it('keeps a volume in memory out of swap, and mounts it all the same on a kernel that cannot', async () => {
  const options = () => vi.mocked(mount).mock.calls.map(([request]) => request.options.join());
  const { mounted } = startSetup({ canMount: true });
  vi.mocked(mount).mockClear().mockRejectedValueOnce(new Error('bad option'));
  for (const uid of ['a', 'b'])
    await mounted(podWithVolume({ emptyDir: { medium: 'Memory', sizeLimit: 1024 } }, { metadata: { uid } }));
  expect(options()).toEqual(['size=1024,noswap', 'size=1024', 'size=1024']);
});

it('mounts huge pages of the size that the pod asks for, and limits the container to them', async () => {
  const allocatable = { 'hugepages-2Mi': '1Gi', 'hugepages-1Gi': '1Gi', 'hugepages-64Ki': 0 };
  const runtime = { capabilities: { ...EVERYTHING, hugePages: true } };
  const fields = { resources: { limits: { 'hugepages-2Mi': '4Mi' } } };
  const { resources } = await startSetup({ canMount: true, allocatable }, { runtime }).configure(
    podWithVolume({ emptyDir: { medium: 'HugePages' } }, { fields }),
  );
  expect(vi.mocked(mount).mock.lastCall[0]).toMatchObject({ type: 'hugetlbfs', options: ['pagesize=2097152'] });
  expect(resources.hugePages).toEqual({ '2MB': 2 ** 22, '1GB': 0 });
});

describe('subPath', () => {
  const at = (volume, mount, fields = {}) => podWithVolume({ hostPath: { path: volume } }, { mount, fields });

  it("is made with the volume's mode, and may use variables and links within the volume", async () => {
    const volume = tempFolder();
    chmodSync(volume, 0o777);
    mkdirSync(join(volume, 'real'));
    symlinkSync('real', join(volume, 'link'));
    const path = await startSetup().mounted(
      at(volume, { subPathExpr: 'link/$(A)/b' }, { env: [{ name: 'A', value: 'a' }] }),
    );
    expect([path, statSync(path).mode & 0o777]).toEqual([join(volume, 'real/a/b'), 0o777]);
  });

  it.each(['../x', '/etc', 'out', 'out/new', 'dangling', 'dangling/new'])('%s cannot lead out', async (subPath) => {
    const [volume, outside] = [tempFolder(), tempFolder()];
    symlinkSync(outside, join(volume, 'out'));
    symlinkSync(join(outside, 'absent'), join(volume, 'dangling'));
    await expect(startSetup().mounted(at(volume, { subPath }))).rejects.toMatchObject({ code: 'unsafe-path' });
    expect(readdirSync(outside)).toEqual([]);
  });

  it("is opened by a helper process in a volume that is not the agent's own, and by the agent in an emptyDir", async () => {
    const { mounted } = startSetup();
    vi.mocked(withTenantFiles).mockClear();
    await mounted(podWithVolume({ emptyDir: {} }, { mount: { subPath: 'a' } }));
    expect(withTenantFiles).not.toHaveBeenCalled();
    await mounted(
      podWithVolume({ hostPath: { path: tempFolder() } }, { mount: { subPath: 'a' }, metadata: { uid: 'other' } }),
    );
    expect(withTenantFiles).toHaveBeenCalledOnce();
  });

  it('follows links through the volume, absolute ones too, but not in a circle', async () => {
    const volume = tempFolder();
    mkdirSync(join(volume, 'a/b'), { recursive: true });
    symlinkSync('../../absolute', join(volume, 'a/b/up'));
    symlinkSync(join(volume, 'a'), join(volume, 'absolute'));
    symlinkSync('circle', join(volume, 'circle'));
    expect(await startSetup().mounted(at(volume, { subPath: 'a/b/up/new' }))).toBe(join(volume, 'a/new'));
    await expect(startSetup().mounted(at(volume, { subPath: 'circle' }))).rejects.toMatchObject({
      code: 'unsafe-path',
    });
  });

  it('needs a value for each variable', async () => {
    await expect(startSetup().mounted(at(tempFolder(), { subPathExpr: '$(NOPE)' }))).rejects.toThrow(
      'missing value for NOPE',
    );
  });

  it.each(['../hush', 'file/hush', 'hush'.repeat(100)])("shows no Secret's value when it fails", async (value) => {
    const { objects, mounted } = startSetup();
    const volume = tempFolder();
    writeFileSync(join(volume, 'file'), '');
    objects.put('Secret', 's', { data: { WORD: base64(value) } });
    const error = await mounted(
      at(volume, { subPathExpr: '$(WORD)' }, { envFrom: [{ secretRef: { name: 's' } }] }),
    ).catch((e) => e);
    expect(error.message).toContain('The subPath "$(WORD)" of volume "v"');
    expect(`${error.message} ${error.cause}`).not.toContain('hush');
  });

  it.runIf(process.platform === 'linux')(
    'mounts the folder that was checked, though its name has become a link',
    async () => {
      const [volumePath, outside] = [tempFolder(), tempFolder()];
      let bound;
      vi.mocked(mount).mockImplementationOnce(async ({ source }) => {
        renameSync(join(volumePath, 'a'), join(volumePath, 'moved'));
        symlinkSync(outside, join(volumePath, 'a'));
        bound = statSync(source).ino;
      });
      // Nothing is really mounted, which the check of the result must notice.
      await expect(startSetup({ canMount: true }).mounted(at(volumePath, { subPath: 'a/b' }))).rejects.toThrow(
        'changed while it was being mounted',
      );
      expect(bound).toBe(statSync(join(volumePath, 'moved/b')).ino);
    },
  );
});
