import {
  chmodSync,
  existsSync,
  fstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { base64, podWithVolume, read, startSetup, tempFolder } from '../setup.test-kit';
import { resolveSubPath } from './sub-path';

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
      const mounter = {
        async bindDescriptor(descriptor) {
          renameSync(join(volumePath, 'a'), join(volumePath, 'moved'));
          symlinkSync(outside, join(volumePath, 'a'));
          bound = fstatSync(descriptor).ino;
        },
      };
      const request = { volumePath, subPath: 'a/b', pin: join(tempFolder(), '0'), what: 'It' };
      // This mounter mounts nothing, which the look at the result must notice.
      await expect(resolveSubPath({ mounter }, request)).rejects.toThrow('It changed while it was being mounted');
      expect(bound).toBe(statSync(join(volumePath, 'moved/b')).ino);
    },
  );
});
