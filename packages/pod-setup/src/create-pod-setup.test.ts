import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { container, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { podSetup } from './plugin';
import { EVERYTHING, podWithVolume, read, startSetup, tempFolder } from './setup.test-kit';

describe('prepare', () => {
  it('refuses what cannot be honoured by its field, and makes nothing', async () => {
    const { setup, signal, root } = startSetup();
    await expect(
      setup.prepare(podWithVolume({ persistentVolumeClaim: { claimName: 'c' } }), signal),
    ).rejects.toMatchObject({
      code: 'unsupported',
      message: expect.stringMatching(/^spec\.volumes\[0\]\.persistentVolumeClaim: /),
    });
    expect(readdirSync(root)).toEqual([]);
  });

  it('makes nothing for a runtime without mounts', async () => {
    const { configure, root } = startSetup({}, { runtime: { capabilities: {} } });
    const token = { name: 'kube-api-access-x', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } };
    const app = container('app', { volumeMounts: [{ name: token.name, mountPath: '/token' }] });
    const config = await configure(pod({ volumes: [token], containers: [app] }));
    expect([config.mounts, config.security, config.resources, config.sandbox.dns]).toEqual([[], {}, {}, undefined]);
    expect(readdirSync(root)).toEqual([]);
  });

  it('announces notices once, if told to', async () => {
    const { setup, signal, events } = startSetup({ announceNotices: true });
    const limited = podWithVolume({ emptyDir: { sizeLimit: '1Gi' } });
    await setup.prepare(limited, signal);
    await setup.prepare(limited, signal);
    expect(events).toMatchObject([
      { reason: 'FieldNotHonoured', message: expect.stringContaining('emptyDir.sizeLimit') },
    ]);
  });

  it('keeps to a private temporary folder by default, which goes with the agent', async () => {
    const { setup, signal, mounted, stop } = startSetup({ rootDirectory: undefined });
    const root = dirname(dirname(dirname(await mounted(pod(), '/etc/hosts'))));
    expect(statSync(root).mode & 0o777).toBe(0o700);
    await setup.remove(pod().metadata.uid, signal);
    stop();
    expect(existsSync(root)).toBe(false);
  });

  it.each([
    ['UID', pod({}, { uid: '../../out' })],
    ['namespace', pod({}, { namespace: '../out' })],
    ['volume name', podWithVolume({ name: '..', emptyDir: {} }, { mount: { name: '..' } })],
    ['container name', pod({ containers: [container('../../../out')] })],
  ])('lets no %s lead out of the folder', async (_, hostile) => {
    const outer = tempFolder();
    const { configure } = startSetup({ rootDirectory: join(outer, 'root') });
    await expect(configure(hostile, { name: hostile.spec.containers[0].name })).rejects.toMatchObject({
      code: 'unsafe-path',
    });
    expect(readdirSync(outer).filter((name) => name !== 'root')).toEqual([]);
  });
});

describe("with plugins' steps", () => {
  const claimed = podWithVolume({ persistentVolumeClaim: { claimName: 'c' } }, { mount: { subPath: 'a/b' } });
  const honours = () => [['spec', 'volumes', 0]];

  it('refuses only what none honours', () => {
    expect(startSetup().setup.refusals(claimed)).toMatchObject([
      { path: ['spec', 'volumes', 0, 'persistentVolumeClaim'] },
    ]);
    expect(startSetup({}, { honours }).setup.refusals(claimed)).toEqual([]);
  });

  it('mounts a volume that a step has set up, with its subPath, and makes none of its own', async () => {
    const { mounted, root } = startSetup({}, { honours });
    const hostPath = tempFolder();
    expect(await mounted(claimed, '/v', { volumes: { v: { hostPath } } })).toBe(join(hostPath, 'a/b'));
    expect(existsSync(join(root, 'pods', claimed.metadata.uid, 'volumes'))).toBe(false);
  });

  it('leaves a variable whose source a step honours to that step', async () => {
    const own = { name: 'A', valueFrom: { secretKeyRef: { name: 'in-a-vault', key: 'k' } } };
    const web = pod({ containers: [container('app', { env: [own] })] });
    const { configure } = startSetup({}, { honours: () => [['spec', 'containers', 0, 'env', 0]] });
    const [app] = web.spec.containers;
    const { env } = await configure(web, { container: { ...app, env: [{ name: 'A', value: 'step' }, ...app.env] } });
    expect(env).toEqual({ A: 'step' });
  });
});

it("starts a pod's other containers though one is certain to fail", async () => {
  const web = pod({ containers: [container('app'), container('bad', { env: [{ name: 'A', value: '\0' }] })] });
  const { configure } = startSetup();
  expect((await configure(web)).name).toBe('app');
  await expect(configure(web, { name: 'bad' })).rejects.toThrow('NUL');
});

it.runIf(process.platform === 'linux').each([
  [false, 0o2775],
  [true, 0o755],
])("applies fsGroup to a plugin's volume, unless it is read-only: %s", async (readOnly, mode) => {
  const volumeKinds = { nfs: { setUp: async (_, { directory }) => ({ hostPath: directory, readOnly }) } };
  const spec = { securityContext: { fsGroup: process.getgid() } };
  const folder = await startSetup({}, { volumeKinds }).mounted(podWithVolume({ nfs: {} }, { spec }));
  expect(statSync(folder).mode & 0o7770).toBe(mode & 0o7770);
});

it('gives each pod with a user namespace a range of its own, across restarts, until it is released', async () => {
  const runtime = { capabilities: { ...EVERYTHING, userNamespaces: true } };
  const first = startSetup({}, { runtime });
  const rangeOf = async ({ configure }, uid) =>
    (await configure(pod({ hostUsers: false }, { uid }))).sandbox.userNamespace;
  const [a, b] = await Promise.all([rangeOf(first, 'a'), rangeOf(first, 'b')]);
  expect([Math.abs(a.hostId - b.hostId), a.length, Math.min(a.hostId, b.hostId) >= 65_536]).toEqual([
    65_536,
    65_536,
    true,
  ]);
  expect(JSON.parse(read(first.root, 'pods/a/userns')).gidMappings).toEqual([{ ...a, containerId: 0 }]);
  const next = startSetup({ rootDirectory: first.root }, { runtime });
  expect([await rangeOf(next, 'b'), (await next.configure(pod())).sandbox.userNamespace]).toEqual([b, undefined]);
  await next.setup.release('a', next.signal);
  expect(await rangeOf(next, 'c')).toEqual(a);
});

it('passes strict groups and recursive read-only mounts on to a runtime that has them', async () => {
  const runtime = { capabilities: { ...EVERYTHING, strictGroups: true, recursiveReadOnly: true } };
  const mount = { readOnly: true, recursiveReadOnly: 'IfPossible' };
  const web = podWithVolume({}, { mount, spec: { securityContext: { supplementalGroupsPolicy: 'Strict' } } });
  const { security, sandbox, mounts } = await startSetup({}, { runtime }).configure(web);
  expect([security.strictGroups, sandbox.security.strictGroups, mounts[0].recursiveReadOnly]).toEqual([
    true,
    true,
    'IfPossible',
  ]);
  expect((await startSetup().configure(podWithVolume({}, { mount }))).mounts[0].recursiveReadOnly).toBeUndefined();
});

describe('removal', () => {
  it('releases the volumes, and keeps the termination message until the pod is removed', async () => {
    const { setup, signal, mounted, root } = startSetup();
    const web = podWithVolume({ emptyDir: {} }, { metadata: { uid: 'u1' } });
    const volume = await mounted(web);
    const message = await mounted(web, '/dev/termination-log');
    for (const name of ['default_web_u1', 'default_web_other-u1'])
      mkdirSync(join(root, 'logs', name, 'app'), { recursive: true });

    await setup.release('u1', signal);
    expect([existsSync(volume), existsSync(message), await setup.list()]).toEqual([false, true, ['u1']]);
    await startSetup({ rootDirectory: root }).setup.remove('u1', signal);
    expect([await setup.list(), readdirSync(join(root, 'logs'))]).toEqual([[], ['default_web_other-u1']]);
    await setup.remove('u1', signal);
  });

  it("follows no link into someone's data", async () => {
    const { setup, signal, mounted, root } = startSetup();
    const data = tempFolder();
    mkdirSync(join(data, 'volumes', 'kept'), { recursive: true });
    symlinkSync(data, join(await mounted(podWithVolume({ emptyDir: {} }, { metadata: { uid: 'u1' } })), 'link'));
    symlinkSync(data, join(root, 'pods', 'u2'));
    await setup.remove('u1', signal);
    await setup.remove('u2', signal);
    expect([await setup.list(), readdirSync(join(data, 'volumes'))]).toEqual([[], ['kept']]);
  });

  it.each(['', '.', '..', 'a/../..'])('refuses the UID "%s"', async (uid) => {
    const { setup, signal } = startSetup();
    await expect(setup.remove(uid, signal)).rejects.toMatchObject({ code: 'unsafe-path' });
  });

  it("has a plugin set its volume up once, and tear it down after the agent's restart", async () => {
    const calls = [];
    const nfs = {
      async setUp(volume, { directory }) {
        calls.push(['up', volume.nfs.path, directory]);
        return { hostPath: directory, readOnly: true };
      },
      tearDown: async (directory) => void calls.push(['down', directory]),
    };
    const { configure, root, signal } = startSetup({}, { volumeKinds: { nfs } });
    const web = podWithVolume({ nfs: { path: '/export' } });
    await configure(web);
    const [{ hostPath, readOnly }] = (await configure(web)).mounts;
    await startSetup({ rootDirectory: root }, { volumeKinds: { nfs } }).setup.release(web.metadata.uid, signal);
    expect(calls).toEqual([
      ['up', '/export', hostPath],
      ['down', hostPath],
    ]);
    expect([readOnly, existsSync(hostPath)]).toEqual([true, false]);
  });
});

describe('the termination message', () => {
  it('is the last 4,096 bytes of a file that anyone may write, cut at a character', async () => {
    const { setup, mounted } = startSetup();
    const file = await mounted(pod(), '/dev/termination-log');
    expect([statSync(file).mode & 0o777, read(file)]).toEqual([0o666, '']);
    writeFileSync(file, `${'é'.repeat(3000)}end`);
    expect(await setup.terminationMessage({ terminationMessageFile: file })).toBe(`${'é'.repeat(2046)}end`);
  });

  it('is empty for a file that is missing, a folder or a link', async () => {
    const { setup, root } = startSetup();
    writeFileSync(join(root, 'private'), 'text');
    symlinkSync('private', join(root, 'link'));
    for (const name of ['missing', '.', 'link']) {
      expect(await setup.terminationMessage({ terminationMessageFile: join(root, name) })).toBe('');
    }
  });

  it('leaves no pile of files behind a crash loop', async () => {
    const { mounted } = startSetup();
    let file;
    for (let attempt = 0; attempt < 6; attempt++) file = await mounted(pod(), '/dev/termination-log', { attempt });
    expect(readdirSync(dirname(file))).toEqual(['3', '4', '5']);
  });
});

it('the plugin rejects a pod with a forbidden sysctl, and keeps an earlier verdict', () => {
  const tuned = { pod: pod({ securityContext: { sysctls: [{ name: 'net.core.somaxconn', value: '1024' }] } }) };
  expect(podSetup().admit(undefined, tuned)).toMatchObject({ reason: 'SysctlForbidden' });
  expect(podSetup().admit({ reason: 'OutOfcpu' }, tuned)).toEqual({ reason: 'OutOfcpu' });
  expect(podSetup({ allowedUnsafeSysctls: ['net.core.*'] }).admit(undefined, tuned)).toBeUndefined();
});
