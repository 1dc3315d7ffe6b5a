import {
  CLUSTER_NODE,
  PLUGIN_REGISTRATION,
  provide,
  VOLUME_STATS,
  type FieldPath,
  type Plugin,
  type PluginHost,
  type PodManifest,
  type Volume,
} from '@podwright/contracts';
import { KUBE_CLIENT } from '@podwright/kube-client';
import { volumeKindOf } from '@podwright/machine';
import { containersOf } from '@podwright/pod-model';
import { createLayout } from './layout';
import { realMachine, type Machine } from './machine';
import type { VolumeManager } from './volume-manager';

export interface StorageOptions {
  /** The kubelet's, such as `/var/lib/kubelet`. It must be that of the pod setup. */
  rootDir: string;
  /** Kinds of volume to leave to other plugins, by their key in a pod. */
  ignoredKinds?: string[];
  /** For an agent with no cluster. It then mounts only `nfs` volumes, and needs no other plugin. */
  standalone?: boolean;
  /** Whether the cluster's controller attaches volumes to this node. Defaults to true. */
  controllerAttachDetach?: boolean;
}

const CLUSTER_KINDS = ['persistentVolumeClaim', 'ephemeral', 'csi'];

/** Claims, and CSI and NFS volumes. Nearly all of it is loaded with the first such volume or driver. */
export function storage(options: StorageOptions): Plugin {
  return storageOn(realMachine, options);
}

export function storageOn(machine: Machine, options: StorageOptions): Plugin {
  const { rootDir, ignoredKinds = [], standalone, controllerAttachDetach = true } = options;
  const kinds = ['nfs', ...(standalone ? [] : CLUSTER_KINDS)].filter((kind) => !ignoredKinds.includes(kind));
  const isOwn = (volume: Volume): boolean => kinds.includes(volumeKindOf(volume));
  const layout = createLayout(rootDir);
  const annotations: Record<string, string> =
    controllerAttachDetach && !standalone ? { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' } : {};
  let manager: Promise<VolumeManager> | undefined;

  const load = (host: PluginHost): Promise<VolumeManager> =>
    (manager ??= import('./volume-manager').then(({ createVolumeManager }) =>
      createVolumeManager({
        host,
        machine,
        layout,
        hasCluster: !standalone,
        onInUse: (volumesInUse) => host.nodeReport.set({ annotations, volumesInUse }),
      }),
    ));

  function honours(pod: PodManifest): FieldPath[] {
    const own = (pod.spec.volumes ?? []).flatMap((volume, index) => (isOwn(volume) ? { ...volume, index } : []));
    if (own.length === 0) return [];
    const devices = containersOf(pod).filter(({ container }) =>
      container.volumeDevices?.every((device) => own.some(({ name }) => name === device.name)),
    );
    return [
      ...own.map(({ index }) => ['spec', 'volumes', index]),
      ...devices.map(({ path }) => [...path, 'volumeDevices']),
    ];
  }

  return {
    name: 'storage',
    needs: standalone ? [] : [KUBE_CLIENT, CLUSTER_NODE],
    wants: [PLUGIN_REGISTRATION],
    provides: [
      provide(VOLUME_STATS, () => ({ measure: async (uid, signal) => (await manager)?.measure(uid, signal) ?? [] })),
    ],
    async start(host) {
      host.nodeReport.set({ annotations });
      // What may be mounted is in use from the Node's first status on, or the controller could detach it.
      const found = await layout.scan(machine);
      if (found.length > 0) (await load(host)).restore(found);
      if (standalone) return;
      const registration = host.find(PLUGIN_REGISTRATION);
      if (!registration) host.log.warn('No CSI driver can register: that needs the pluginRegistration plugin.');
      registration?.handle('CSIPlugin', async (...args) => (await load(host)).registerDriver(...args));
    },
    steps: [
      {
        honours,
        async prepare(context) {
          const volumes = context.pod.spec.volumes?.filter(isOwn) ?? [];
          if (volumes.length > 0) await (await load(context.host)).prepare(volumes, context);
        },
        adjustSandbox: async ({ pod }) => (await manager)?.adjustSandbox(pod),
        adjustContainer: async (request) => (await manager)?.adjustContainer(request),
        release: async (uid, signal) => (await manager)?.release(uid, signal),
        list: async () => (await manager)?.uids() ?? [],
      },
    ],
  };
}
