import { join } from 'node:path';
import { container, pod, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { podWithVolume, startSetup } from '../setup.test-kit';
import { oomScoreAdjust } from './resources';

const withApp = (fields, spec = {}, metadata = {}) =>
  pod({ containers: [container('app', fields)], ...spec }, metadata);

describe('security', () => {
  it("lays the container's settings over the pod's", async () => {
    const { configure, root } = startSetup();
    const seccompProfile = { type: 'Localhost', localhostProfile: 'a/b.json' };
    const securityContext = { runAsUser: 1, runAsGroup: 2, fsGroup: 3, supplementalGroups: [4], seccompProfile };
    const annotations = { 'container.apparmor.security.beta.kubernetes.io/app': 'localhost/strict' };
    const { security } = await configure(
      withApp({ securityContext: { runAsUser: 0 } }, { securityContext }, { annotations }),
    );
    expect(security).toMatchObject({
      runAsUser: 0,
      runAsGroup: 2,
      supplementalGroups: [3, 4],
      seccompProfile: { type: 'Localhost', localhostProfile: join(root, 'seccomp/a/b.json') },
      appArmorProfile: { type: 'Localhost', localhostProfile: 'strict' },
      maskedPaths: expect.arrayContaining(['/proc/kcore']),
      readonlyPaths: expect.arrayContaining(['/proc/sys']),
    });
  });

  it.each([
    [false, 'Unconfined'],
    [true, 'RuntimeDefault'],
  ])('with seccompDefault %s is %s', async (seccompDefault, type) => {
    expect((await startSetup({ seccompDefault }).configure(pod())).security.seccompProfile).toEqual({ type });
  });

  it("keeps a seccomp profile within the node's folder", async () => {
    const securityContext = { seccompProfile: { type: 'Localhost', localhostProfile: '../x' } };
    await expect(startSetup().configure(withApp({ securityContext }))).rejects.toMatchObject({ code: 'unsafe-path' });
  });

  it('masks nothing for a privileged container, whose sandbox is privileged too', async () => {
    const { security, sandbox } = await startSetup().configure(withApp({ securityContext: { privileged: true } }));
    expect([security.maskedPaths, security.readonlyPaths, sandbox.security.privileged]).toEqual([[], [], true]);
  });

  it.each([
    [undefined, undefined, 'image will run as root'],
    [undefined, '00', 'image will run as root'],
    [undefined, 'nginx', 'non-numeric user (nginx)'],
    [0, '1000', 'runAsUser breaks non-root policy'],
  ])('runAsNonRoot refuses runAsUser %s with the image user %s', async (runAsUser, user, why) => {
    const web = withApp({ securityContext: { runAsUser } }, { securityContext: { runAsNonRoot: true } });
    await expect(startSetup().configure(web, { image: { id: 'i', user } })).rejects.toThrow(why);
  });

  it.each([
    [{ runAsNonRoot: true }, '1000', { runAsUser: 1000 }],
    [{ runAsNonRoot: true, runAsUser: 7 }, 'root', { runAsUser: 7 }],
    [{}, 'nginx', { runAsUsername: 'nginx' }],
    [{ runAsGroup: 5 }, undefined, { runAsUser: 0, runAsGroup: 5 }],
  ])('%j with the image user %s runs as %j', async (securityContext, user, expected) => {
    const { security } = await startSetup().configure(withApp({ securityContext }), { image: { id: 'i', user } });
    expect(security).toMatchObject(expected);
  });
});

describe('resources', () => {
  it.each([
    [{}, {}, { cpuShares: 2, oomScoreAdjust: 1000 }],
    [
      { limits: { cpu: '500m', memory: '64Mi' } },
      {},
      { cpuShares: 512, cpuQuotaMicros: 50_000, cpuPeriodMicros: 100_000, memoryBytes: 2 ** 26, oomScoreAdjust: -997 },
    ],
    [
      { limits: { cpu: '1m' } },
      {},
      { cpuShares: 2, cpuQuotaMicros: 1000, cpuPeriodMicros: 100_000, oomScoreAdjust: 999 },
    ],
    [{ limits: { cpu: 1 } }, { cpuQuota: false }, { cpuShares: 1024, oomScoreAdjust: 999 }],
  ])('%j with %j', async (resources, options, expected) => {
    expect((await startSetup(options).configure(withApp({ resources }))).resources).toEqual(expected);
  });

  it("fall back on the pod's limits", async () => {
    const { resources } = await startSetup().configure(pod({ resources: { limits: { memory: '1Gi' } } }));
    expect(resources.memoryBytes).toBe(2 ** 30);
  });

  it('spare a burstable container by its request, and a sidecar as long as the app', () => {
    const asking = (memory) => ({ resources: { requests: { memory } } });
    const web = pod({
      initContainers: [container('init'), sidecar('proxy', asking(10))],
      containers: [container('app', asking(250))],
    });
    const all = [...web.spec.initContainers, ...web.spec.containers];
    expect(all.map((each) => oomScoreAdjust(web, each, 1000))).toEqual([999, 750, 750]);
    expect(oomScoreAdjust(web, all[2], 100)).toBe(3);
    expect(oomScoreAdjust(pod({ priorityClassName: 'system-node-critical' }), all[0], 1000)).toBe(-997);
  });
});

it("mounts no hosts file over the container's own", async () => {
  const { mounts } = await startSetup().configure(
    podWithVolume({ emptyDir: {} }, { mount: { mountPath: '/etc/hosts/' } }),
  );
  expect(mounts.map(({ containerPath }) => containerPath)).toEqual(['/etc/hosts', '/dev/termination-log']);
  expect(mounts[0].hostPath).toContain('empty-dir');
});

it('gives a resize the limits that a new container would get', async () => {
  const { setup, configure } = startSetup();
  const subject = withApp({ resources: { limits: { cpu: '500m', memory: '64Mi' } } });
  const limits = setup.containerResources(subject, subject.spec.containers[0]);
  expect(limits).toEqual({
    cpuShares: 512,
    cpuQuotaMicros: 50_000,
    cpuPeriodMicros: 100_000,
    memoryBytes: 2 ** 26,
    oomScoreAdjust: -997,
  });
  expect((await configure(subject)).resources).toEqual(limits);
});
