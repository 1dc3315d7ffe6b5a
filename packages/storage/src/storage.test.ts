import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { testHost } from '@podwright/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { generate } from '../../grpc-wire/scripts/generate';
import { sha256 } from './layout';
import { storage } from './storage';
import './volume-manager';
import { createWorld, DRIVER, inUseName, podUsing } from './world.test-kit';

const CSI_NODE = '/apis/storage.k8s.io/v1/csinodes/node';
const TARGET = '/k/pods/a/volumes/kubernetes.io~csi/pv-data/mount';
const STAGING = `/k/plugins/kubernetes.io/csi/${DRIVER}/${sha256('data')}/globalmount`;

async function node(options?, { register = true } = {}) {
  const world = createWorld(options);
  async function start(previous?) {
    previous?.kill();
    const agent = await world.startAgent({ previous });
    onTestFinished(agent.kill);
    await agent.started;
    if (register) await agent.register();
    return agent;
  }
  const agent = await start();
  /** What the pod says that it waits for, after two seconds. */
  async function waitOf(pod) {
    agent.prepare(pod).catch(() => {});
    await world.clock.advance(2000);
    return agent.waiting[pod.metadata.uid];
  }
  return { world, clock: world.clock, agent, start, waitOf };
}

it('honours its kinds of volume and the devices made of them, but for kinds that another plugin has', () => {
  const pod = podUsing('a', ['data', { name: 'share', nfs: {} }], { block: true });
  const honoured = (options) =>
    storage({ rootDir: '/k', ...options })
      .steps[0].honours(pod)
      .map((path) => path.join('.'));
  expect(honoured()).toEqual(['spec.volumes.0', 'spec.volumes.1', 'spec.containers.0.volumeDevices']);
  expect(honoured({ ignoredKinds: ['nfs'] })).toEqual(['spec.volumes.0']);
  expect(honoured({ standalone: true })).toEqual(['spec.volumes.1']);
});

it('starts with no plugin registration, and warns that CSI drivers need it', async () => {
  const host = testHost();
  await storage({ rootDir: '/nonexistent' }).start(host);
  expect(host.logged).toMatchObject([
    { level: 'warn', message: expect.stringContaining('No CSI driver can register') },
  ]);
});

describe('a CSI volume', () => {
  it("is staged once, published for each pod, and kept in the kubelet's folders", async () => {
    const { world, agent } = await node();
    world.claim('data');
    await Promise.all(['a', 'b'].map((name) => agent.prepare(podUsing(name, ['data']))));
    expect((await agent.configure(podUsing('a', ['data']))).volumes).toEqual({
      data: { hostPath: TARGET, readOnly: false },
    });
    expect(world.mounts.has(STAGING)).toBe(true);
    expect(JSON.parse(world.files.get(join(TARGET, '../vol_data.json')).text)).toEqual({
      ...{ driverName: DRIVER, volumeHandle: 'data', specVolID: 'pv-data', nodeName: 'node' },
      ...{ attachmentID: `csi-${sha256(`data${DRIVER}node`)}`, volumeLifecycleMode: 'Persistent' },
    });
    await Promise.all(['a', 'b'].map(agent.release));
    expect(world.methods()).toEqual(['Stage', 'Publish', 'Publish', 'Unpublish', 'Unpublish', 'Unstage']);
  });

  it.each([
    ['ReadWriteOnce', [], 'SINGLE_NODE_WRITER'],
    ['ReadWriteOnce', ['SINGLE_NODE_MULTI_WRITER_MODES'], 'SINGLE_NODE_MULTI_WRITER'],
    ['ReadWriteOncePod', ['SINGLE_NODE_MULTI_WRITER_MODES'], 'SINGLE_NODE_SINGLE_WRITER'],
    ['ReadOnlyMany', [], 'MULTI_NODE_READER_ONLY'],
  ])('that is %s, with a driver that can %o, is asked for as %s', async (mode, can, expected) => {
    const { world, agent } = await node({ can });
    world.claim('data', { accessModes: [mode] });
    await agent.prepare(podUsing('a', ['data']));
    expect(world.calls).toMatchObject([
      { stagingTargetPath: '', volumeCapability: { accessMode: { mode: expected } } },
    ]);
  });

  it('that is ReadWriteOncePod waits for the pod that has it', async () => {
    const { world, agent, waitOf, clock } = await node();
    world.claim('data', { accessModes: ['ReadWriteOncePod'] });
    await agent.prepare(podUsing('a', ['data']));
    expect(await waitOf(podUsing('b', ['data']))).toContain('already in use by another pod');
    await agent.release('a');
    await clock.advance(0);
    expect(world.methods().at(-1)).toBe('Publish');
  });

  it('waits for its attachment and for the Node to list it, and is listed again at once after a restart', async () => {
    const { world, agent, waitOf, clock, start } = await node({ driverSpec: {} });
    world.claim('data');
    expect(await waitOf(podUsing('a', ['data']))).toContain('to be attached');
    expect([world.calls, agent.host.events]).toEqual([[], []]);
    world.setNode({ volumesAttached: [{ name: inUseName('data') }] });
    await clock.advance(0);
    expect(world.calls.map(({ publishContext }) => publishContext)).toEqual([{ lun: '3' }, { lun: '3' }]);
    expect((await start(agent)).host.nodeReport.get().volumesInUse).toEqual([inUseName('data')]);
  });

  it('says that its driver is absent, and is mounted as soon as that registers', async () => {
    const { world, agent, waitOf, clock } = await node({}, { register: false });
    world.claim('data');
    const why = `driver name ${DRIVER} not found in the list of registered CSI drivers`;
    expect(await waitOf(podUsing('a', ['data']))).toBe(`MountVolume.SetUp failed for volume "pv-data" : ${why}`);
    expect(agent.host.events[0]).toMatchObject({ reason: 'FailedMount', message: expect.stringContaining(why) });
    await agent.register();
    await clock.advance(0);
    expect(world.mounts.has(TARGET)).toBe(true);
  });

  it('whose driver hangs says so, delays no other volume, and is torn down once the call has ended', async () => {
    const { world, agent, clock } = await node();
    ['data', 'other'].forEach((name) => world.claim(name));
    const faults = [{ afterMs: 30_000 }];
    world.fault = () => faults.shift();
    const deletion = new AbortController();
    const released = agent.prepare(podUsing('a', ['data']), deletion.signal).catch(() => agent.release('a'));
    await clock.advance(2000);
    await agent.prepare(podUsing('b', ['other']));
    expect(agent.waiting).toEqual({ a: `Waiting for the CSI driver ${DRIVER} to stage the volume "pv-data"` });
    deletion.abort();
    await Promise.all([released, clock.advance(30_000)]);
    expect([...world.mounts.values()].map(({ handle }) => handle)).toEqual(['other', 'other']);
    expect(agent.host.events).toMatchObject([{ reason: 'FailedUnmount', message: expect.stringContaining(DRIVER) }]);
  });

  it('that the driver refused for good needs no driver to be released', async () => {
    const { world, agent, clock } = await node();
    world.claim('data');
    world.fault = () => ({ error: 'INVALID_ARGUMENT' });
    const deletion = new AbortController();
    const preparing = agent.prepare(podUsing('a', ['data']), deletion.signal).catch(() => {});
    await clock.advance(2000);
    expect(agent.waiting.a).toBe('MountVolume.MountDevice failed for volume "pv-data" : INVALID_ARGUMENT');
    deletion.abort();
    agent.deregister();
    await preparing;
    await agent.release('a');
    expect([...world.files.keys()].filter((path) => path.includes('vol_data'))).toEqual([]);
  });

  it('gets tokens, and is published again with new ones until it is released', async () => {
    const driverSpec = { attachRequired: false, requiresRepublish: true, tokenRequests: [{ audience: 'vault' }] };
    const { world, agent, clock } = await node({ can: [], driverSpec });
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    await clock.advance(90_000);
    const tokens = world.calls.map(({ volumeContext }) =>
      JSON.parse(volumeContext['csi.storage.k8s.io/serviceAccount.tokens']),
    );
    expect(tokens.map(({ vault }) => vault.token)).toEqual([
      'for-vault-0',
      'for-vault-0',
      'for-vault-0',
      'for-vault-90000',
    ]);
    await agent.release('a');
    await clock.advance(90_000);
    expect(world.methods().at(-1)).toBe('Unpublish');
  });

  it('whose FUSE daemon has died is mounted anew before the next container', async () => {
    const { world, agent } = await node();
    world.claim('data');
    world.fsType = 'fuse.s3fs';
    await agent.prepare(podUsing('a', ['data']));
    await agent.configure(podUsing('a', ['data']));
    expect(world.methods()).toEqual(['Stage', 'Publish']);
    for (const mount of world.mounts.values()) mount.isDead = true;
    await agent.configure(podUsing('a', ['data']));
    expect(world.methods().slice(2)).toEqual(['Unpublish', 'Unstage', 'Stage', 'Publish']);
    expect([...world.mounts.values()].map(({ isDead }) => isDead)).toEqual([undefined, undefined]);
  });

  it('whose mount has gone keeps containers from starting until it is back', async () => {
    const { world, agent } = await node();
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.mounts.clear();
    world.fault = () => ({ error: 'INTERNAL' });
    for (let tries = 0; tries < 2; tries++)
      await expect(agent.configure(podUsing('a', ['data']))).rejects.toThrow('INTERNAL');
    world.fault = () => ({});
    await agent.configure(podUsing('a', ['data']));
    expect([...world.mounts.keys()]).toEqual([STAGING, TARGET]);
  });

  it('keeps files that a driver wrote with no mount, and says so', async () => {
    const { world, agent } = await node();
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.files.set(`${TARGET}/rows`, { text: 'precious' });
    await expect(agent.release('a')).rejects.toThrow("holds files, which may be someone's data");
    expect(world.files.has(`${TARGET}/rows`)).toBe(true);
  });

  it('whose record is lost is unmounted by the host', async () => {
    const { world, agent, start } = await node({ can: [] });
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.files.set(join(TARGET, '../vol_data.json'), { text: '{"driverNa' });
    await (await start(agent)).release('a');
    expect([world.mounts.size, world.files.has(join(TARGET, '..'))]).toEqual([0, false]);
  });

  it('whose record is lost stays staged for the pod that runs on it, and is then torn down by its driver', async () => {
    const { world, agent, start, clock } = await node();
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.files.set(join(TARGET, '../vol_data.json'), { text: '' });
    const next = await start(agent);
    await clock.advance(10_000);
    await next.prepare(podUsing('a', ['data']));
    await clock.advance(120_000);
    expect([[...world.mounts.keys()], world.broken]).toEqual([[STAGING, TARGET], []]);
    await next.release('a');
    expect([world.methods().slice(-2), world.mounts.size]).toEqual([['Unpublish', 'Unstage'], 0]);
  });

  it('is mounted by a driver that has no call for its capabilities', async () => {
    const { world, agent } = await node({ can: null });
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    expect(world.methods()).toEqual(['Publish']);
  });

  it.each([
    ['died in mid-call', () => ({ error: 'INTERNAL', code: 'unavailable' })],
    ['wrote a file and then failed', (files) => (files.set(`${TARGET}/key`, {}), { error: 'INTERNAL' })],
  ])('whose driver %s is unpublished', async (_, publish) => {
    const { world, agent, clock } = await node({ can: [] });
    world.claim('data');
    world.fault = (method) =>
      method === 'NodePublishVolume' ? publish(world.files) : void world.files.delete(`${TARGET}/key`);
    const deletion = new AbortController();
    const preparing = agent.prepare(podUsing('a', ['data']), deletion.signal).catch(() => {});
    await clock.advance(2000);
    deletion.abort();
    await preparing;
    await agent.release('a');
    expect(world.methods().at(-1)).toBe('Unpublish');
  });

  it.each(['NodeStageVolume', 'NodePublishVolume'])(
    'whose mount has gone starts no container if %s succeeds without mounting it again',
    async (idle) => {
      const { world, agent } = await node();
      world.claim('data');
      await agent.prepare(podUsing('a', ['data']));
      world.mounts.clear();
      world.fault = (method) => ({ applies: method !== idle });
      for (let tries = 0; tries < 2; tries++)
        await expect(agent.configure(podUsing('a', ['data']))).rejects.toThrow('has not mounted');
      expect(world.methods().slice(2, 4)).toEqual(['Unpublish', 'Unstage']);
    },
  );

  it('whose FUSE daemon has died is released, though the driver fails on such a mount', async () => {
    const { world, agent } = await node();
    world.claim('data');
    world.fsType = 'fuse.s3fs';
    await agent.prepare(podUsing('a', ['data']));
    for (const mount of world.mounts.values()) mount.isDead = true;
    world.fault = (_, { targetPath, stagingTargetPath }) =>
      world.mounts.has(targetPath ?? stagingTargetPath) ? { error: 'INTERNAL' } : {};
    await agent.release('a');
    expect([world.mounts.size, world.broken]).toEqual([0, []]);
  });

  it('names a driver that is slow to tear it down', async () => {
    const { world, agent, clock } = await node({ can: [] });
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.fault = () => ({ afterMs: 30_000 });
    await Promise.all([agent.release('a'), clock.advance(60_000)]);
    expect(agent.host.events).toMatchObject([{ message: expect.stringContaining(`${DRIVER} to unmount`) }]);
  });

  it('tells its use as the driver does', async () => {
    const { world, agent } = await node({ can: ['GET_VOLUME_STATS'] });
    world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    expect(await agent.plugin.provides[0].get().measure('a', agent.host.signal)).toEqual([
      {
        name: 'data',
        pvcRef: { name: 'data', namespace: 'default' },
        capacityBytes: 10,
        usedBytes: 3,
        availableBytes: 7,
      },
    ]);
  });
});

describe('fsGroup', () => {
  const owner = (claim = 'data') => podUsing('a', [claim], { securityContext: { fsGroup: 7 } });

  it.each([
    [{}, { csi: { fsType: 'ext4' } }, true],
    [{}, {}, false],
    [{}, { csi: { fsType: 'ext4' }, accessModes: ['ReadWriteMany'] }, false],
    [{ fsGroupPolicy: 'File' }, { accessModes: ['ReadWriteMany'] }, true],
    [{ fsGroupPolicy: 'File' }, { csi: { readOnly: true } }, false],
    [{ fsGroupPolicy: 'None' }, { csi: { fsType: 'ext4' } }, false],
  ])('with the driver %o and the volume %o is applied: %s', async (policy, source, expected) => {
    const { world, agent } = await node({ driverSpec: { attachRequired: false, ...policy } });
    world.claim('data', source);
    await agent.prepare(owner());
    expect(world.methods().includes('fsGroup')).toBe(expected);
  });

  it('is left to a driver that offers it', async () => {
    const { world, agent } = await node({ can: ['VOLUME_MOUNT_GROUP'] });
    world.claim('data', { csi: { fsType: 'ext4' } });
    await agent.prepare(owner());
    expect(world.calls).toMatchObject([{ volumeCapability: { mount: { volumeMountGroup: '7' } } }]);
  });

  it('is applied again to a volume that is mounted anew, as after a reboot', async () => {
    const { world, agent, start } = await node({ can: [] });
    world.claim('data', { csi: { fsType: 'ext4' } });
    await agent.prepare(owner());
    world.mounts.clear();
    await (await start(agent)).prepare(owner());
    expect(world.methods()).toEqual(['Publish', 'fsGroup', 'Publish', 'fsGroup']);
  });

  it('is applied to a local volume by the first of two pods that start together', async () => {
    const { world, agent } = await node();
    world.hostPaths['/disk'] = { kind: 'directory' };
    world.claim('data', { local: { path: '/disk' } });
    await Promise.all(
      [7, 8].map((fsGroup) => agent.prepare(podUsing(`p${fsGroup}`, ['data'], { securityContext: { fsGroup } }))),
    );
    expect(world.calls).toMatchObject([{ method: 'fsGroup', fsGroup: 7 }]);
  });

  it('is not applied again to a pod that is adopted', async () => {
    const { world, agent, start } = await node({ can: [] });
    world.claim('data', { csi: { fsType: 'ext4' } });
    await agent.prepare(owner());
    await (await start(agent)).prepare(owner());
    expect(world.methods()).toEqual(['Publish', 'fsGroup', 'Publish']);
  });
});

describe('expansion', () => {
  async function grown(fault?) {
    const { world, agent, clock } = await node({ can: ['EXPAND_VOLUME'] });
    const { pv, pvc } = world.claim('data');
    await agent.prepare(podUsing('a', ['data']));
    world.fault = () => fault;
    pv.capacity = { storage: '2Gi' };
    Object.assign(pvc.status, {
      allocatedResourceStatuses: { storage: 'NodeResizePending' },
      conditions: [{ type: 'FileSystemResizePending' }],
    });
    await clock.advance(120_000);
    return { status: pvc.status, calls: world.calls.slice(1), reasons: agent.host.events.map(({ reason }) => reason) };
  }

  it('of a mounted volume is done once, and recorded in its claim', async () => {
    expect(await grown()).toMatchObject({
      calls: [{ volumePath: TARGET, capacityRange: { requiredBytes: 2 ** 31 } }],
      status: {
        capacity: { storage: '2Gi' },
        conditions: [],
        allocatedResourceStatuses: expect.not.objectContaining({ storage: expect.anything() }),
      },
      reasons: ['FileSystemResizeSuccessful'],
    });
  });

  it('that cannot be done is recorded, and not tried again', async () => {
    expect(await grown({ error: 'OUT_OF_RANGE' })).toMatchObject({
      status: { capacity: { storage: '1Gi' }, allocatedResourceStatuses: { storage: 'NodeResizeInfeasible' } },
      reasons: ['FileSystemResizeFailed'],
    });
  });
});

describe('a claim', () => {
  it.each([
    [{}, { pvc: { status: { phase: 'Pending' } } }, 'error processing PVC default/data: PVC is not bound'],
    [{ claimRef: { uid: 'other' } }, {}, 'is bound to another claim'],
    [{ volumeMode: 'Block' }, {}, 'volume data has volumeMode Block, but is specified in volumeMounts'],
    [{ iscsi: {} }, {}, 'is of the kind iscsi'],
    [{ local: { path: '/none' } }, {}, 'path "/none" does not exist'],
    [
      {
        nodeAffinity: {
          required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: ['b'] }] }] },
        },
      },
      {},
      'MountVolume.NodeAffinity check failed',
    ],
  ])('that cannot be used says why (%#)', async (source, objects, why) => {
    const { world, waitOf } = await node();
    world.claim('data', source, objects);
    expect(await waitOf(podUsing('a', ['data']))).toContain(why);
    expect(world.mounts.size).toBe(0);
  });

  it("that only has the name of a pod's ephemeral volume is not used", async () => {
    const { world, waitOf } = await node();
    world.claim('a-scratch');
    expect(await waitOf(podUsing('a', [{ name: 'scratch', ephemeral: {} }]))).toContain('not created for this pod');
  });

  it("adds the group of its volume's annotation", async () => {
    const { world, agent } = await node();
    world.claim('data', {}, { pv: { metadata: { annotations: { 'pv.beta.kubernetes.io/gid': '42' } } } });
    await agent.prepare(podUsing('a', ['data']));
    expect((await agent.configure(podUsing('a', ['data']))).supplementalGroups).toEqual([42]);
  });
});

describe('a volume of the host', () => {
  it.each([
    [true, ['sh', 'mkfs.xfs']],
    [false, ['sh']],
  ])('that is a device (blank: %s) is mounted once, and formatted only if blank', async (isBlank, programs) => {
    const { world, agent, start } = await node();
    world.hostPaths['/dev/sdb'] = { kind: 'block-device', isBlank };
    world.claim('data', { local: { path: '/dev/sdb', fsType: 'xfs' } });
    await Promise.all(['a', 'b'].map((name) => agent.prepare(podUsing(name, ['data']))));
    expect([world.methods(), world.mounts.size]).toEqual([programs, 3]);
    const next = await start(agent);
    await next.release('a');
    expect(world.mounts.size).toBe(2);
    await next.release('b');
    expect([world.mounts.size, world.broken]).toEqual([0, []]);
  });

  it("that is a raw device is rid of the kubelet's bind mount and loop device", async () => {
    const { world, agent, start } = await node();
    const links = '/k/pods/a/volumeDevices/kubernetes.io~local-volume';
    const bind = '/k/plugins/kubernetes.io~local-volume/volumeDevices/pv-raw/a';
    world.files.set('/k/pods/a', {}).set(`${links}/pv-raw`, { target: '/dev/sdb' }).set(bind, {});
    world.mounts.set(bind, { type: 'devtmpfs' });
    await (await start(agent)).release('a');
    expect(world.calls).toMatchObject([{ command: ['sh', '-c', expect.stringContaining('--detach'), bind] }]);
    expect([world.mounts.size, world.files.has(bind), world.files.has(`${links}/pv-raw`)]).toEqual([0, false, false]);
  });

  it("that is nfs goes through the host's mount", async () => {
    const { world, agent } = await node();
    await agent.prepare(
      podUsing('a', [{ name: 'share', nfs: { server: 'fd00::1', path: '/export', readOnly: true } }]),
    );
    const target = '/k/pods/a/volumes/kubernetes.io~nfs/share';
    expect([...world.mounts.values()]).toEqual([{ type: 'nfs', source: '[fd00::1]:/export', target, options: ['ro'] }]);
    await agent.release('a');
    expect([world.mounts.size, world.files.has(target)]).toEqual([0, false]);
  });
});

describe('a driver', () => {
  it('is in the CSINode while it is registered, and stays there when the agent stops', async () => {
    const { world, agent, clock, start } = await node();
    const listed = () => world.objects.get(CSI_NODE).spec.drivers.map(({ name, nodeID }) => `${name} ${nodeID}`);
    agent.kill();
    agent.deregister();
    await clock.advance(0);
    expect(listed()).toEqual([`${DRIVER} id-1`]);
    world.info = { nodeId: 'id-2' };
    const next = await start();
    expect(listed()).toEqual([`${DRIVER} id-2`]);
    next.deregister();
    await clock.advance(0);
    expect([listed(), world.node.metadata.annotations]).toEqual([[], {}]);
  });

  it('is refused for its version, its name or its topology', async () => {
    const { world, agent } = await node();
    await expect(agent.register(['0.3.0'])).rejects.toThrow('speaks no version 1.x');
    await expect(agent.register(['1.0.0'])).rejects.toThrow('is registered already');
    world.info = { accessibleTopology: { segments: { zone: 'b' } } };
    await expect(agent.register(['v1.10.0'])).rejects.toThrow('detected topology value collision');
  });
});

it('has a generated schema that is up to date', () => {
  const [[path, contents]] = Object.entries(generate(join(import.meta.dirname, '..')));
  expect(readFileSync(path, 'utf8')).toBe(contents);
});
