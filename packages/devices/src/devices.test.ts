import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createCodec } from '@podwright/grpc-wire';
import { container, sidecar, testHost } from '@podwright/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { generate } from '../../grpc-wire/scripts/generate';
import { podResources, testPlugin } from './device-plugin.test-kit';
import { devices } from './devices';
import { schema } from './generated/device-plugin';
import { GPU, gpus, user } from './node.test-kit';

function makeRoot() {
  const root = mkdtempSync(join(tmpdir(), 'devices-'));
  mkdirSync(join(root, 'device-plugins'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

async function start(rootDir, options = {}) {
  const host = testHost(options);
  const plugin = devices({ rootDir });
  const [step] = plugin.steps;
  const context = { host, signal: host.signal, reportWaiting() {} };
  onTestFinished(host.stop);
  await plugin.start(host);
  return {
    host,
    step,
    prepare: (pod) => (host.putPod(pod), step.prepare({ ...context, pod })),
    adjust: (pod) => step.adjustContainer({ ...context, pod, container: pod.spec.containers[0] }),
    listed: (resource = GPU) => vi.waitUntil(() => host.nodeReport.get().allocatable[resource], { timeout: 30_000 }),
  };
}

function pluginIn(root, fields = {}) {
  const { resource = GPU } = fields;
  const socket = join(root, 'device-plugins', `${resource.split('/').at(-1)}.sock`);
  const plugin = testPlugin({ socket, resource, ids: ['a', 'b', 'c'], ...fields });
  onTestFinished(plugin.stop);
  return Object.assign(plugin, { socket });
}

it("joins the answers of a container's plugins, and leaves its volumes' paths alone", async () => {
  const root = makeRoot();
  const node = await start(root);
  const mount = (containerPath, hostPath) => ({ containerPath, hostPath, readOnly: true });
  const responses = {
    [GPU]: { mounts: [mount('/lib', '/gpu'), mount('/data', '/gpu')], annotations: { by: 'gpu' } },
    'example.com/nic': {
      mounts: [mount('/lib/', '/nic')],
      annotations: { by: 'nic' },
      cdiDevices: [{ name: 'x.io/nic=0' }],
    },
  };
  for (const [resource, response] of Object.entries(responses)) {
    await pluginIn(root, { resource, response }).register();
    await node.listed(resource);
  }
  const resources = { limits: { [GPU]: 1, 'example.com/nic': 1 } };
  const pod = user('web', 0, {
    containers: [container('app', { resources, volumeMounts: [{ name: 'v', mountPath: '/data' }] })],
  });
  await node.prepare(pod);
  expect(await node.adjust(pod)).toEqual({
    env: { GPUS: 'a' },
    mounts: [mount('/lib', '/gpu')],
    devices: [{ containerPath: '/dev/gpu-a', hostPath: '/dev/zero', permissions: 'rw' }],
    annotations: { by: 'gpu' },
    cdiDevices: ['x.io/nic=0'],
  });
});

it.each([
  [{ version: 'v1alpha' }, 'This node speaks v1beta1'],
  [{ resourceName: 'gpu' }, 'not the name of an extended resource'],
  [{ resourceName: 'kubernetes.io/gpu' }, 'not the name of an extended resource'],
  [{ resourceName: 'example.com/widget' }, 'provides example.com/widget already'],
])('tells a plugin that registers with %j why it is refused', async (fields, why) => {
  const root = makeRoot();
  const { host } = await start(root);
  host.reportAs('widgets', { capacity: { 'example.com/widget': 1 } });
  await expect(pluginIn(root).register(fields)).rejects.toThrow(why);
  expect(host.nodeReport.get().capacity).toEqual({ 'example.com/widget': 1 });
});

it("removes plugins' sockets as it starts, and no other file", async () => {
  const root = makeRoot();
  const plugin = pluginIn(root);
  await plugin.listen();
  writeFileSync(join(root, 'device-plugins/notes'), '');
  await start(root);
  expect([plugin.socket, join(root, 'device-plugins/notes')].map(existsSync)).toEqual([false, true]);
});

it('warns of sockets that it cannot make, and starts', async () => {
  const { host } = await start(join(makeRoot(), 'long'.repeat(25)));
  expect(host.logged).toMatchObject(
    Array(2).fill({ level: 'warn', fields: { error: expect.stringContaining('107 bytes') } }),
  );
});

it('serves the devices of live sidecars and containers, with their NUMA nodes', async () => {
  const root = makeRoot();
  const node = await start(root);
  const plugin = pluginIn(root);
  plugin.markUnhealthy('c');
  await plugin.register();
  await node.listed();
  await node.prepare(user('web', 1, { initContainers: [container('init', gpus(1)), sidecar('side', gpus(1))] }));
  node.host.putPod(user('done', 1), { status: { phase: 'Succeeded' } });

  const [a, b] = ['a', 'b'].map((id, at) => ({
    resourceName: GPU,
    deviceIds: [id],
    topology: { nodes: [{ id: at }] },
  }));
  const web = {
    name: 'web',
    namespace: 'default',
    containers: [
      { name: 'side', devices: [a] },
      { name: 'app', devices: [b] },
    ],
  };
  const get = (podName) => podResources(root, 'Get', { podName, podNamespace: 'default' });
  expect(await podResources(root, 'List')).toEqual({ podResources: [web] });
  expect(await podResources(root, 'GetAllocatableResources')).toEqual({ devices: [a, b] });
  expect(await get('web')).toEqual({ podResources: web });
  await expect(get('done')).rejects.toThrow('pod done in namespace default not found');
});

function writeKubeletCheckpoint(root, idsByPod) {
  const PodDeviceEntries = idsByPod.map(([pod, id]) => ({
    PodUID: pod.metadata.uid,
    ContainerName: 'app',
    ResourceName: GPU,
    DeviceIDs: { '-1': [id] },
    AllocResp: createCodec(schema)
      .encode('ContainerAllocateResponse', { envs: { GPUS: id } })
      .toString('base64'),
  }));
  const Data = { PodDeviceEntries, RegisteredDevices: { [GPU]: ['a', 'b', 'c'] } };
  writeFileSync(join(root, 'device-plugins/kubelet_internal_checkpoint'), JSON.stringify({ Data, Checksum: 1 }));
}

it("keeps the kubelet's allocations for the pods that are still there, and reads each checkpoint once", async () => {
  const root = makeRoot();
  const [kept, gone, next] = [user('kept', 1), user('gone', 1), user('next', 2)];
  writeKubeletCheckpoint(root, [
    [kept, 'a'],
    [gone, 'b'],
  ]);
  const first = await start(root, { pods: [kept] });
  expect(first.host.nodeReport.get()).toMatchObject({ capacity: { [GPU]: 3 }, allocatable: { [GPU]: 0 } });
  await pluginIn(root).register();
  await first.prepare(next);
  expect([(await first.adjust(kept)).env, (await first.adjust(next)).env]).toEqual([{ GPUS: 'a' }, { GPUS: 'b,c' }]);
  await first.step.release(kept.metadata.uid);
  first.host.stop();

  const second = await start(root, { previous: first.host });
  expect(second.step.list(second.host)).toEqual([]);
  second.host.stop();

  writeKubeletCheckpoint(root, [[next, 'a']]);
  const third = await start(root, { previous: second.host });
  expect((await third.adjust(next)).env).toEqual({ GPUS: 'a' });
});

it("warns of a kubelet's checkpoint that is cut short, and starts", async () => {
  const root = makeRoot();
  writeFileSync(join(root, 'device-plugins/kubelet_internal_checkpoint'), '{"Data":{"PodDev');
  expect((await start(root)).host.logged).toMatchObject([
    { level: 'warn', message: expect.stringContaining('checkpoint') },
  ]);
});

it('has generated schemas that are up to date', () => {
  const files = Object.entries(generate(join(import.meta.dirname, '..')));
  expect(files).toHaveLength(2);
  for (const [path, contents] of files) expect(readFileSync(path, 'utf8')).toBe(contents);
});
