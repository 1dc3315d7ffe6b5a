// A CSI driver whose volumes are folders that it bind-mounts. It also plays the cluster's attacher.
import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { serve } from '@podwright/grpc-wire';
import { schema as registration } from '../../packages/plugin-registration/src/generated/registration';
import { schema as csi } from '../../packages/storage/src/generated/csi';
import { api, eventually, LAB, NAMESPACE, uniqueName } from '../kit';

const STORAGE = '/apis/storage.k8s.io/v1';
const ROOT = '/var/lib/kubelet';
const run = (...command) => promisify(execFile)(command[0], command.slice(1));

/** A bound claim of this name, on a new PersistentVolume. */
export async function createClaim(name, source) {
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const spec = { ...common, capacity: { storage: '1Gi' }, ...source };
  await api('POST', '/api/v1/persistentvolumes', { metadata: { name }, spec });
  const wanted = { ...common, volumeName: name, resources: { requests: { storage: '1Gi' } } };
  await api('POST', `${NAMESPACE}/persistentvolumeclaims`, { metadata: { name }, spec: wanted });
  const isBound = async () =>
    (await api('GET', `${NAMESPACE}/persistentvolumeclaims/${name}`)).status.phase === 'Bound';
  await eventually('the claim is bound', isBound);
}

export async function startDriver(spec = {}) {
  const name = `${uniqueName('csi')}.lab.test`;
  const [mounted, calls] = [new Set<string>(), []];
  async function bind(source, target) {
    for (const folder of [source, target]) mkdirSync(folder, { recursive: true });
    if (!mounted.has(target)) await run('mount', '--bind', source, target);
    mounted.add(target);
  }
  async function unbind(target) {
    if (mounted.has(target)) await run('umount', target);
    mounted.delete(target);
  }
  const dataOf = (handle) => `${LAB}/${name}/${handle}`;
  const volumeCalls = {
    NodeStageVolume: ({ volumeId, stagingTargetPath }) => bind(dataOf(volumeId), stagingTargetPath),
    NodePublishVolume: ({ volumeId, stagingTargetPath, targetPath }) =>
      bind(stagingTargetPath || dataOf(volumeId), targetPath),
    NodeUnpublishVolume: ({ targetPath }) => unbind(targetPath),
    NodeUnstageVolume: ({ stagingTargetPath }) => unbind(stagingTargetPath),
  };
  const handlers = {
    NodeGetInfo: () => ({ nodeId: 'node-1' }),
    NodeGetCapabilities: () => ({ capabilities: [{ rpc: { type: 'STAGE_UNSTAGE_VOLUME' } }] }),
    ...Object.fromEntries(
      Object.entries(volumeCalls).map(([method, handle]) => [
        method,
        async (request) => (calls.push({ method, ...request }), await handle(request), {}),
      ]),
    ),
  };

  await api('POST', `${STORAGE}/csidrivers`, { metadata: { name }, spec });
  const endpoint = `${ROOT}/plugins/${name}/csi.sock`;
  for (const folder of [`plugins/${name}`, 'plugins_registry']) mkdirSync(`${ROOT}/${folder}`, { recursive: true });
  const servers = [
    await serve(csi, { socket: endpoint, handlers }),
    await serve(registration, {
      socket: `${ROOT}/plugins_registry/${name}.sock`,
      handlers: {
        GetInfo: () => ({ type: 'CSIPlugin', name, endpoint, supportedVersions: ['1.0.0'] }),
        NotifyRegistrationStatus: () => ({}),
      },
    }),
  ];

  async function attach() {
    const find = async () =>
      (await api('GET', `${STORAGE}/volumeattachments`)).items.find((each) => each.spec.attacher === name);
    const { metadata } = await eventually('a VolumeAttachment', find, 60, 0.3);
    await api('PATCH', `${STORAGE}/volumeattachments/${metadata.name}/status`, { status: { attached: true } });
  }

  return { name, calls, mounted, dataOf, attach, stop: () => servers.forEach((server) => server.close()) };
}
