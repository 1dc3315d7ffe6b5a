import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { swapDevices } from '@podwright/machine';
import { container, pod } from '@podwright/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { fileCheckpoints } from '../checkpoints/file-checkpoints';
import { startHost, put, tempFolder } from '../host.test-kit';
import { rootDirLock } from './root-dir-lock';
import { swapGuard } from './swap-guard';
import { takeoverGuard } from './takeover-guard';

vi.mock('@podwright/machine', { spy: true });

describe('the lock on the root folder', () => {
  function lock(rootDir) {
    const plugin = rootDirLock({ rootDir });
    onTestFinished(() => plugin.stop());
    return plugin;
  }

  it('keeps a second agent out until the first has stopped, however long the path', async () => {
    const rootDir = join(tempFolder(), process.platform === 'linux' ? 'long'.repeat(40) : '');
    const first = lock(rootDir);
    await first.start();
    await expect(lock(rootDir).start()).rejects.toThrow(`in use by another agent (process ${process.pid})`);
    await first.stop();
    await lock(rootDir).start();
    expect(readdirSync(join(rootDir, 'podwright/lock'))).toHaveLength(1);
  });

  it('is taken in the guard phase, and kept through the start', async () => {
    const rootDir = tempFolder();
    const first = lock(rootDir);
    await first.guard();
    await expect(lock(rootDir).guard()).rejects.toMatchObject({ code: 'conflict' });
    await first.start();
    expect(readdirSync(join(rootDir, 'podwright/lock'))).toHaveLength(1);
  });

  it('never lets in two that start together', async () => {
    const rootDir = tempFolder();
    const outcomes = await Promise.allSettled([1, 2, 3, 4].map(() => lock(rootDir).start()));
    expect(outcomes.filter(({ reason }) => reason?.code === 'conflict').length).toBeGreaterThanOrEqual(3);
  });

  it('is free once its holder has been killed', async () => {
    const rootDir = tempFolder();
    const cwd = join(rootDir, 'podwright/lock');
    mkdirSync(cwd, { recursive: true });
    const holder = spawn(process.execPath, ['-e', 'net.createServer().listen("7-a", () => console.log())'], { cwd });
    onTestFinished(() => holder.kill());
    await once(holder.stdout, 'data');
    await expect(lock(rootDir).start()).rejects.toThrow('process 7');
    holder.kill('SIGKILL');
    await once(holder, 'exit');
    await lock(rootDir).start();
    expect(readdirSync(cwd)).not.toContain('7-a');
  });

  it('keeps an agent out while a kubelet runs', async () => {
    const rootDir = tempFolder();
    mkdirSync(join(rootDir, 'pod-resources'));
    const kubelet = createServer().listen(join(rootDir, 'pod-resources/kubelet.sock'));
    onTestFinished(() => void kubelet.close());
    await expect(lock(rootDir).start()).rejects.toThrow('in use by a kubelet');
  });

  it('says which flag to change when the folder cannot be made', async () => {
    await expect(lock(put(join(tempFolder(), 'file'))).start()).rejects.toThrow('--root-dir');
  });
});

describe('the takeover guard', () => {
  it('names each running pod with what Podwright cannot look after', async () => {
    const rootDir = tempFolder();
    const { host, place } = startHost();
    for (const uid of ['db', 'gpu', 'claim', 'plain']) await place(uid);
    await place('ended', { running: false });
    for (const path of [
      'db/volumes/kubernetes.io~csi/pvc-1/vol_data.json',
      'db/volumeDevices/kubernetes.io~csi/pvc-2',
      'db/volumes/kubernetes.io~nfs/share/file',
      'plain/volumes/kubernetes.io~secret/key/file',
      'plain/volumes/podwright~nfs/share/file',
      'ended/volumes/kubernetes.io~csi/pvc-3/vol_data.json',
    ]) {
      put(join(rootDir, 'pods', path));
    }
    const PodDeviceEntries = [{ PodUID: 'gpu', ResourceName: 'example.com/gpu' }, { PodUID: 'long-gone' }];
    put(join(rootDir, 'device-plugins/kubelet_internal_checkpoint'), JSON.stringify({ Data: { PodDeviceEntries } }));
    const Data = JSON.stringify({ ClaimInfoStateList: [{ ClaimName: 'fpga', PodUIDs: { claim: {} } }] });
    put(join(rootDir, 'dra_manager_state'), JSON.stringify({ Data }));

    const error = await takeoverGuard({ rootDir, volumeKinds: ['nfs'] })
      .start(host)
      .catch((error) => error);
    expect(error.code).toBe('unsupported');
    expect(error.message.split('\n').slice(1, -1)).toEqual([
      '  default/claim: resource claim fpga',
      '  default/db: csi volume pvc-1, nfs volume share, csi volume pvc-2',
      '  default/gpu: device example.com/gpu',
    ]);
  });

  /** A node that runs the pod `web`, with this file in its folder. The setup refuses `hostUsers` alone. */
  async function nodeWith(spec, file = 'etc-hosts', placing = {}) {
    const rootDir = tempFolder();
    const web = pod(spec, { name: 'web', uid: 'web' });
    const node = startHost({ sourcePods: [{ source: 'api', pod: web }] });
    node.setup.refusals = ({ spec }) => ('hostUsers' in spec ? [{ path: ['spec', 'hostUsers'], message: 'no' }] : []);
    await node.place('web', placing);
    put(join(rootDir, 'pods/web', file));
    const start = (options = {}) => takeoverGuard({ rootDir, ...options }).start(node.host);
    return { ...node, rootDir, web, start };
  }

  it('refuses a pod that the setup would refuse, and only warns once it is in the checkpoint', async () => {
    const { start, rootDir, web, warnings, runtime } = await nodeWith({ hostUsers: false });
    await expect(start()).rejects.toThrow('\n  default/web: spec.hostUsers\n');
    const { checkpoints } = fileCheckpoints({ directory: join(rootDir, 'podwright/checkpoints') });
    await checkpoints.save({ source: 'api', pod: web, sections: {} });
    const list = vi.spyOn(runtime, 'list');
    await start();
    expect([warnings, list.mock.calls]).toEqual([[expect.stringContaining('default/web: spec.hostUsers')], []]);
  });

  it.each([
    ['csi/pv-1', { persistentVolumeClaim: {} }, [], true],
    ['iscsi/pv-1', { persistentVolumeClaim: {} }, [], false],
    ['nfs/data', { nfs: {} }, [], true],
    ['nfs/data', { nfs: {} }, ['nfs'], false],
  ])('takes over the mount %s of %j, with the volume kinds %j: %s', async (folder, source, volumeKinds, passes) => {
    const { start } = await nodeWith(
      { volumes: [{ name: 'data', ...source }] },
      `volumes/kubernetes.io~${folder}/file`,
    );
    expect(
      await start({ volumeKinds }).then(
        () => true,
        (error) => error.code,
      ),
    ).toBe(passes || 'unsupported');
  });

  it('refuses the containers of a kubelet older than 1.31, but not one whose image has changed', async () => {
    await expect((await nodeWith({}, undefined, { hash: 'old' })).start()).rejects.toThrow('older than 1.31');
    await (await nodeWith({ containers: [container('app', { image: 'app:2' })] })).start();
  });

  it.each(['', '{', 'null', '{"Data":{"PodDeviceEntries":null}}'])(
    'needs no runtime when the records read %j',
    async (text) => {
      const rootDir = tempFolder();
      const { host, runtime } = startHost();
      const list = vi.spyOn(runtime, 'list');
      for (const file of ['device-plugins/kubelet_internal_checkpoint', 'dra_manager_state', 'pods/stray'])
        put(join(rootDir, file), text);
      await takeoverGuard({ rootDir }).start(host);
      expect(list).not.toHaveBeenCalled();
    },
  );
});

it('the swap guard names the swap that is on', async () => {
  vi.mocked(swapDevices).mockResolvedValueOnce(['/swapfile']).mockResolvedValueOnce([]);
  await expect(swapGuard().guard()).rejects.toThrow('Swap is on (/swapfile)');
  await swapGuard().guard();
});
