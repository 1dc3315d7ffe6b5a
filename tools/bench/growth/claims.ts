// The storage plugin with its API server, its files and its CSI driver in memory. Every claim is bound.
import { basename } from 'node:path';
import { CLUSTER_NODE, PLUGIN_REGISTRATION, provide, type Plugin } from '@podwright/contracts';
import { KUBE_CLIENT, type KubeClient } from '@podwright/kube-client';
import { realMachine, type Machine } from '../../../packages/storage/src/machine';
import { storageOn } from '../../../packages/storage/src/storage';

const DRIVER = 'disk.example.com';
const NODE = { metadata: { name: 'node', uid: 'node' }, spec: {}, status: {} };

/** A claim, its volume and that volume's handle have one name. */
function objectAt(path: string): object {
  const name = basename(path);
  if (path.includes('/persistentvolumeclaims/'))
    return { metadata: { name, uid: name }, spec: { volumeName: name }, status: { phase: 'Bound' } };
  if (path.includes('/persistentvolumes/'))
    return { spec: { claimRef: { uid: name }, csi: { driver: DRIVER, volumeHandle: name } } };
  return path.includes('/nodes/') ? NODE : { spec: { attachRequired: false } };
}

const REPLIES: Record<string, object> = {
  NodeGetInfo: { nodeId: 'node' },
  NodeGetCapabilities: {
    capabilities: ['STAGE_UNSTAGE_VOLUME', 'GET_VOLUME_STATS'].map((type) => ({ rpc: { type } })),
  },
  NodeGetVolumeStats: { usage: [{ unit: 'BYTES', total: 10, used: 3, available: 7 }] },
};

export function memoryClaims(rootDir: string): Plugin[] {
  const driver = { call: async (method: string) => REPLIES[method] ?? {}, close() {} };
  const machine: Machine = {
    ...realMachine,
    makeFolder: async () => {},
    readText: async () => undefined,
    writeText: async () => {},
    mountTypeAt: async () => undefined,
    connect: async () => driver as unknown as ReturnType<Machine['connect']>,
  };
  const cluster: Plugin = {
    name: 'cluster',
    provides: [
      provide(KUBE_CLIENT, () => ({ request: async (_: string, path: string) => objectAt(path) }) as KubeClient),
      provide(CLUSTER_NODE, () => ({ get: () => NODE, read: async () => NODE, follow: () => () => {} })),
      provide(PLUGIN_REGISTRATION, () => ({
        handle(_, register) {
          const socket = new AbortController();
          void register({ name: DRIVER, endpoint: '/csi.sock', versions: ['1.0.0'] }, socket.signal);
          return () => socket.abort();
        },
      })),
    ],
  };
  return [cluster, storageOn(machine, { rootDir })];
}
