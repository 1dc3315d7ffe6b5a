import { existsSync, mkdirSync, readdirSync, readlinkSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PodwrightError } from '@podwright/contracts';
import { container, pod, seconds } from '@podwright/testing';
import { describe, expect, it, vi } from 'vitest';
import { base64, podWithVolume, read, soon, startSetup, tempFolder } from '../setup.test-kit';
import { writeAtomically } from './atomic-writer';

vi.mock('node:fs/promises', { spy: true });

const visible = (folder) => readdirSync(folder).filter((name) => !name.startsWith('..'));
const modeOf = (...path) => statSync(join(...path)).mode & 0o777;
const withConfig = (source = {}, rest = {}) => podWithVolume({ configMap: { name: 'c', ...source } }, rest);
const withToken = (rest = {}) =>
  podWithVolume({ projected: { sources: [{ serviceAccountToken: { path: 'token', audience: 'vault' } }] } }, rest);

describe('ConfigMap and Secret volumes', () => {
  it("are read-only, at the kubelet's path, with every key behind ..data", async () => {
    const { objects, configure, root } = startSetup();
    objects.put('ConfigMap', 'c', { data: { a: 'one' }, binaryData: { b: base64('two') } });
    const [{ hostPath, readOnly }] = (await configure(withConfig({}, { metadata: { uid: 'u1' } }))).mounts;
    expect([hostPath, readOnly]).toEqual([join(root, 'pods/u1/volumes/kubernetes.io~configmap/v'), true]);
    expect([read(hostPath, 'a'), read(hostPath, 'b'), modeOf(hostPath, 'a')]).toEqual(['one', 'two', 0o644]);
    expect(readlinkSync(join(hostPath, 'a'))).toBe('..data/a');
    expect(readlinkSync(join(hostPath, '..data'))).toMatch(/^\.\.2030_01_01_00_00_00\.\d+$/);
  });

  it('hold the chosen items, with their paths and modes', async () => {
    const { objects, mounted } = startSetup();
    objects.put('Secret', 's', { data: { a: base64('one'), b: base64('two'), c: '' } });
    const items = [
      { key: 'a', path: 'deep/er/a', mode: 0o755 },
      { key: 'b', path: 'b' },
      { key: 'absent', path: 'x' },
    ];
    const folder = await mounted(
      podWithVolume({ secret: { secretName: 's', items, defaultMode: 0o400, optional: true } }),
    );
    expect(visible(folder)).toEqual(['b', 'deep']);
    expect([read(folder, 'deep/er/a'), modeOf(folder, 'deep/er/a'), modeOf(folder, 'b')]).toEqual([
      'one',
      0o755,
      0o400,
    ]);
  });

  it('are refused before a file is written, if their items repeat a key to over 256 MiB', async () => {
    const { objects, mounted } = startSetup();
    objects.put('ConfigMap', 'c', { data: { a: 'x'.repeat(2 ** 20) } });
    const items = Array.from({ length: 257 }, (_, n) => ({ key: 'a', path: `copy-${n}` }));
    await expect(mounted(withConfig({ items }))).rejects.toThrow('volume "v": Its files come to more than 256 MiB');
    expect(vi.mocked(writeFile).mock.calls.filter(([path]) => String(path).includes('copy-'))).toEqual([]);
  });

  it('say what is missing, and succeed once it is there, following it once', async () => {
    const { objects, mounted } = startSetup();
    const web = withConfig({ items: [{ key: 'a', path: 'a' }] });
    await expect(mounted(web)).rejects.toMatchObject({
      code: 'not-found',
      message: 'MountVolume.SetUp failed for volume "v": configmap "c" not found',
    });
    objects.put('ConfigMap', 'c', {});
    await expect(mounted(web)).rejects.toThrow("couldn't find key a in ConfigMap default/c");
    objects.put('ConfigMap', 'c', { data: { a: 'one' } });
    expect([read(await mounted(web), 'a'), objects.followers.size]).toEqual(['one', 1]);
  });

  it('follow their object as keys come and go, and keep one version', async () => {
    const { objects, mounted } = startSetup();
    const folder = await mounted(withConfig({ optional: true }));
    expect(visible(folder)).toEqual([]);
    objects.put('ConfigMap', 'c', { data: { a: '1', b: '1' } });
    await soon(() => expect(visible(folder)).toEqual(['a', 'b']));
    for (const value of ['2', '3', '4']) objects.put('ConfigMap', 'c', { data: { b: value, c: value } });
    await soon(() =>
      expect([read(folder, 'c'), visible(folder), readdirSync(folder).length]).toEqual(['4', ['b', 'c'], 4]),
    );
  });

  it('keep their files while the object cannot be read, and catch up', async () => {
    const { objects, mounted, events, clock } = startSetup();
    objects.put('ConfigMap', 'c', { data: { a: 'old' } });
    const folder = await mounted(withConfig());
    objects.failure = new PodwrightError('unavailable', 'no answer');
    objects.put('ConfigMap', 'c', { data: { a: 'new' } });
    await soon(() =>
      expect(events).toMatchObject([{ reason: 'FailedMount', message: expect.stringContaining('no answer') }]),
    );
    expect(read(folder, 'a')).toBe('old');
    objects.failure = undefined;
    await clock.advance(50);
    await soon(() => expect(read(folder, 'a')).toBe('new'));
  });

  it('are adopted as they are while the API server is down', async () => {
    const before = startSetup();
    before.objects.put('ConfigMap', 'c', { data: { a: 'kept' } });
    await before.mounted(withConfig());
    before.stop();
    const after = startSetup({ rootDirectory: before.root });
    after.objects.get = () => new Promise(() => {});
    expect(read(await after.mounted(withConfig()), 'a')).toBe('kept');
  });

  it('are not set up for no container', async () => {
    const { setup, signal, objects } = startSetup();
    await setup.prepare(pod({ volumes: [{ name: 'v', configMap: { name: 'absent' } }] }), signal);
    expect(objects.followers.size).toBe(0);
  });

  it.each(['../out', '/out', 'a/../../out', '..data', '.'])('let no key such as %s lead out', async (key) => {
    const { objects, mounted } = startSetup();
    objects.put('ConfigMap', 'c', { data: { [key]: 'text' } });
    await expect(mounted(withConfig())).rejects.toMatchObject({ code: 'unsafe-path' });
  });

  it('have a mount point for a volume that is mounted inside them, across updates', async () => {
    const { objects, mounted } = startSetup();
    objects.put('ConfigMap', 'c', { data: { a: '1' } });
    const volumeMounts = [
      { name: 'v', mountPath: '/v' },
      { name: 'v', mountPath: '/v/in/file', subPath: 'a' },
    ];
    const folder = await mounted(withConfig({}, { fields: { volumeMounts } }));
    objects.put('ConfigMap', 'c', { data: { b: '2' } });
    await soon(() => expect(visible(folder)).toEqual(['b', 'in']));
    expect(statSync(join(folder, 'in/file')).isFile()).toBe(true);
  });

  it('decode only the keys that they use', async () => {
    const { objects, mounted } = startSetup();
    const unused = vi.fn(() => 'large');
    objects.put('ConfigMap', 'c', { data: Object.defineProperty({ a: '1' }, 'b', { get: unused, enumerable: true }) });
    expect(read(await mounted(withConfig({ items: [{ key: 'a', path: 'a' }] })), 'a')).toBe('1');
    expect(unused).not.toHaveBeenCalled();
  });

  it('make one file call at a time for a pod, however many volumes and keys it has, and skip versions', async () => {
    const { objects, setup, signal, root } = startSetup();
    const actual = await vi.importActual('node:fs/promises');
    const calls = { now: 0, most: 0, all: 0 };
    for (const [name, spy] of Object.entries({ symlink, writeFile })) {
      vi.mocked(spy).mockImplementation((...args) => {
        calls.all++;
        calls.most = Math.max(calls.most, ++calls.now);
        return actual[name](...args).finally(() => calls.now--);
      });
    }
    const names = Array.from({ length: 12 }, (_, index) => `v${index}`);
    const put = (value) => objects.put('ConfigMap', 'c', { data: { a: value, b: value, c: value } });
    const app = container('app', { volumeMounts: names.map((name) => ({ name, mountPath: `/${name}` })) });
    put('0');
    await setup.prepare(
      pod({ volumes: names.map((name) => ({ name, configMap: { name: 'c' } })), containers: [app] }, { uid: 'u' }),
      signal,
    );
    const first = calls.all;
    for (let version = 1; version <= 20; version++) put(String(version));
    await soon(() =>
      names.forEach((name) => expect(read(root, 'pods/u/volumes/kubernetes.io~configmap', name, 'c')).toBe('20')),
    );
    await setup.release('u', signal);
    expect(calls.most).toBe(1);
    expect(calls.all - first).toBeLessThan(2 * first);
  });

  it('can be read by the fsGroup', async () => {
    const { objects, mounted } = startSetup();
    objects.put('ConfigMap', 'c', { data: { a: '1' } });
    const folder = await mounted(withConfig({ defaultMode: 0o400 }, { spec: { securityContext: { fsGroup: 4321 } } }));
    const { gid, mode } = statSync(join(folder, 'a'));
    // A user who is not root cannot give the file away.
    expect([gid, mode & 0o777]).toEqual(process.getuid() === 0 ? [4321, 0o440] : [process.getgid(), 0o444]);
  });
});

it("a downward volume follows the pod's labels, quoted as Go quotes them", async () => {
  const { mounted } = startSetup();
  const items = [
    { path: 'labels', fieldRef: { fieldPath: 'metadata.labels' } },
    { path: 'cpu', resourceFieldRef: { containerName: 'app', resource: 'limits.cpu', divisor: '1m' } },
  ];
  const labelled = (labels) =>
    podWithVolume(
      { downwardAPI: { items } },
      { metadata: { labels }, fields: { resources: { limits: { cpu: 0.25 } } } },
    );
  const folder = await mounted(labelled({ b: 'say "é"\n\x1b\u2028', a: '1' }));
  expect([read(folder, 'labels'), read(folder, 'cpu')]).toEqual(['a="1"\nb="say \\"é\\"\\n\\x1b\\u2028"', '250']);
  await mounted(labelled({ a: '2' }));
  await soon(() => expect(read(folder, 'labels')).toBe('a="2"'));
});

describe('a token', () => {
  it('is renewed at four fifths of its life, whatever the wall clock does', async () => {
    const { objects, mounted, clock } = startSetup();
    const folder = await mounted(withToken());
    clock.jump(-seconds(7200));
    await clock.advance(seconds(2879));
    expect(objects.tokenRequests).toEqual([{ audience: 'vault', expirationSeconds: 3600 }]);
    await clock.advance(seconds(1));
    await soon(() => expect(read(folder, 'token')).toBe('token-2'));
  });

  it('is for its owner alone where the pod has one user', async () => {
    const { mounted } = startSetup();
    const folder = await mounted(withToken({ spec: { securityContext: { runAsUser: process.getuid() } } }));
    expect(modeOf(folder, 'token')).toBe(0o600);
  });

  it.each(['release', 'stop'])('leaves no timer after %s', async (how) => {
    const { setup, mounted, clock, signal, stop } = startSetup();
    const folder = await mounted(withToken());
    expect(clock.pendingTimers()).toBe(1);
    await (how === 'stop' ? stop() : setup.release(withToken().metadata.uid, signal));
    expect([clock.pendingTimers(), existsSync(folder)]).toEqual([0, how === 'stop']);
  });
});

describe('writeAtomically', () => {
  const files = [{ path: 'a', data: 'one', encoding: 'utf8', mode: 0o644 }];
  const { signal } = new AbortController();

  it('wakes no watcher for files that are the same', async () => {
    const folder = tempFolder();
    await writeAtomically(folder, files, { now: 0, signal });
    const version = readlinkSync(join(folder, '..data'));
    await writeAtomically(folder, files, { now: 5000, signal });
    expect(readlinkSync(join(folder, '..data'))).toBe(version);
  });

  it('clears up after a writer that died', async () => {
    const folder = tempFolder();
    mkdirSync(join(folder, '..half'));
    writeFileSync(join(folder, '..half', 'a'), 'o');
    symlinkSync('..half', join(folder, '..data_tmp'));
    await writeAtomically(folder, files, { now: 0, signal });
    expect([read(folder, 'a'), readdirSync(folder).length]).toEqual(['one', 3]);
  });
});
