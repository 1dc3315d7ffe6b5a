// What depends on the daemon's version or settings. Run it with LAB_RUNTIMES too.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { backend, IDLE, IMAGE, LAB } from '../kit';
import { connect, ctr, docker, PAUSE } from './runtime.test-kit';

const isDocker = backend === 'docker';

async function isAtLeast({ runtime, signal }, least: { cri?: string; docker?: string }) {
  const { version } = await runtime.info(signal);
  return version.replace(/^v/, '').localeCompare(least[backend], 'en', { numeric: true }) >= 0;
}

/** Starts a pod if the daemon is at least of its backend's version here, and otherwise expects a refusal. */
async function startSince(test, least, fields) {
  const node = connect(test);
  if (await isAtLeast(node, least)) return node.startPod(IDLE, fields);
  await expect(node.startPod(IDLE, fields)).rejects.toMatchObject({ code: 'unsupported' });
  return undefined;
}

describe.concurrent(`the ${backend} runtime`, () => {
  it('runs a pod with the handler that it names', async (test) => {
    const pod = await connect(test).startPod(IDLE, { sandbox: { runtimeHandler: 'crun' } });
    const root = isDocker ? '/run/docker/runtime-runc/moby' : '/run/containerd/runc/k8s.io';
    const roots = [root, '/run/docker/runtime-crun/moby', '/run/containerd/runc/moby'];
    // runc keeps a container's state in state.json, and crun in status.
    for (const id of [pod.sandboxId, pod.id]) {
      const has = (file) => roots.some((each) => existsSync(`${each}/${id}/${file}`));
      expect([has('status'), has('state.json')]).toEqual([true, false]);
    }
    expect(await pod.sh('echo up')).toBe('up\n');
  });

  it('gives a container a CDI device', async (test) => {
    const edits = { env: ['WIDGET=w0'], deviceNodes: [{ path: '/dev/widget', hostPath: '/dev/zero' }] };
    const spec = { cdiVersion: '0.5.0', kind: 'lab.test/widget', devices: [{ name: 'w0', containerEdits: edits }] };
    mkdirSync('/run/cdi', { recursive: true });
    writeFileSync('/run/cdi/widget.json', JSON.stringify(spec));
    const container = { cdiDevices: ['lab.test/widget=w0'] };
    const pod = await startSince(test, { cri: '1.7.2', docker: '28.2' }, { container });
    if (pod)
      expect(await pod.sh('head -c 3 /dev/widget | wc -c; grep -ao WIDGET=w0 /proc/1/environ')).toBe('3\nWIDGET=w0\n');
  });

  it('makes a mount under a mount read-only', async (test) => {
    const hostPath = `${LAB}/tree`;
    mkdirSync(`${hostPath}/inner`, { recursive: true });
    execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', `${hostPath}/inner`]);
    test.onTestFinished(() => void execFileSync('umount', ['-l', `${hostPath}/inner`]));
    const mounts = [{ hostPath, containerPath: '/tree', readOnly: true, recursiveReadOnly: 'Enabled' }];
    const pod = await startSince(test, { cri: '2', docker: '25' }, { container: { mounts } });
    if (pod) expect(await pod.sh('touch /tree/inner/file')).toContain('Read-only file system');
  });

  it.skipIf(isDocker)("leaves out the image's groups under the strict policy", async (test) => {
    const groups = 'grep Groups /proc/1/status';
    const merged = await connect(test).startPod(IDLE, { container: { security: { runAsUser: 4321 } } });
    expect(await merged.sh(groups)).toContain('4322');
    const security = { runAsUser: 4321, supplementalGroups: [7], strictGroups: true };
    const strict = await startSince(test, { cri: '2' }, { sandbox: { security }, container: { security } });
    if (strict) expect(await strict.sh(groups)).toMatch(/^Groups:\s7 4321\s*$/);
  });

  // A container would need ID-mapped mounts, which fail with the lab's build of crun.
  it.skipIf(isDocker)('runs a sandbox in a user namespace', async (test) => {
    // crun looks at the source of each mount as the pod's user, and containerd 2.1 makes its folders private.
    const roots = ['/run/lab-containerd', `${LAB}/containerd`];
    execFileSync('chmod', ['o+x', LAB, ...roots]);
    for (const root of roots) execFileSync('install', ['-d', '-m', '711', `${root}/io.containerd.grpc.v1.cri`]);
    const { runtime, signal, startSandbox } = connect(test);
    const fields = { runtimeHandler: 'crun', userNamespace: { hostId: 655_360, length: 65_536 } };
    if (!(await isAtLeast({ runtime, signal }, { cri: '2' }))) {
      return expect(startSandbox(fields)).rejects.toMatchObject({ code: 'unsupported' });
    }
    const pid = await runtime.stats.pid((await startSandbox(fields)).sandboxId, signal);
    expect(readFileSync(`/proc/${pid}/uid_map`, 'utf8')).toMatch(/^\s*0\s+655360\s+65536\n$/);
  });

  it('pins the pause image, and removes another with all its names', async (test) => {
    const { runtime, signal } = connect(test);
    const folder = `${LAB}/image-spare`;
    execFileSync('cp', ['-r', `${LAB}/image-pause`, folder]);
    const config = JSON.parse(readFileSync(`${folder}/config.json`, 'utf8'));
    writeFileSync(`${folder}/config.json`, JSON.stringify({ ...config, author: 'spare' }));
    const names = ['lab.test/one:1', 'lab.test/two:1'];
    writeFileSync(
      `${folder}/manifest.json`,
      JSON.stringify([{ Config: 'config.json', RepoTags: names, Layers: ['layer.tar'] }]),
    );
    execFileSync('tar', ['-C', folder, '-cf', `${folder}.tar`, 'manifest.json', 'config.json', 'layer.tar']);
    await (isDocker ? docker('load', '-i', `${folder}.tar`) : ctr('images', 'import', `${folder}.tar`));

    const named = async (name) => (await runtime.images.list(signal)).find((image) => image.names.includes(name));
    await expect.poll(async () => (await named(names[0]))?.names, { timeout: 30_000 }).toContain(names[1]);
    expect([(await named(PAUSE)).pinned, (await named(IMAGE)).pinned]).toEqual([true, false]);
    const { id } = await named(names[0]);
    if (isDocker) {
      const foreign = await docker('create', names[0]);
      await expect(runtime.images.remove(id, signal)).rejects.toMatchObject({ code: 'conflict' });
      expect((await named(names[0])).names).toEqual(names);
      await docker('rm', foreign);
    }
    await runtime.images.remove(id, signal);
    expect(await Promise.all(names.map(named))).toEqual([undefined, undefined]);
  });
});
