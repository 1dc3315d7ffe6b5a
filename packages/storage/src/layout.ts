// The kubelet's folders and records for volumes, so that either agent finds what the other has mounted.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { hasCode } from '@podwright/contracts';
import { fileName, podLayout } from '@podwright/machine';
import type { Machine } from './machine';

export const FOLDERS = {
  csi: 'kubernetes.io~csi',
  local: 'kubernetes.io~local-volume',
  nfs: 'kubernetes.io~nfs',
} as const;
export const RECORD = 'vol_data.json';

/** `name` is that of the PersistentVolume, or else the pod's name for the volume. */
export interface CsiVolume {
  kind: 'csi';
  name: string;
  driver: string;
  handle: string;
  mode: 'mount' | 'block' | 'inline';
}

/**
 * A volume that the host mounts by itself. A CSI volume whose record is lost can only be treated as one. `local-block`
 * is only ever found: it is what the kubelet set up for a local device, which Podwright gives to a container as it is.
 */
export interface HostVolume {
  kind: 'local' | 'local-block' | 'nfs' | 'unrecorded';
  name: string;
}

/** Enough of a volume to tear it down. */
export type NodeVolume = CsiVolume | HostVolume;

export const sha256 = (...parts: string[]): string => createHash('sha256').update(parts.join('')).digest('hex');

export interface Layout {
  /** Where the volume shows for this pod. */
  target(volume: NodeVolume, uid: string): string;
  /** Where it is mounted once for the node. */
  staging(volume: NodeVolume): string;
  /** The folder of the node's record of a CSI volume. */
  nodeRecord(volume: CsiVolume): string;
  /** The pod's record of a CSI volume: a folder, or for a block volume a link to the target. */
  podRecord(volume: NodeVolume, uid: string): string;
  /** Where the kubelet binds a block device, to hold it open. */
  blockBind(volume: NodeVolume, uid: string): string;
  /** The folders that are left empty once a block volume is unstaged, inner ones first. */
  blockFolders(volume: CsiVolume): string[];
  subPaths(uid: string): string;
  /** What earlier agents have left. A volume with no `uid` is staged, whichever pods use it. */
  scan(machine: Machine): Promise<{ volume: NodeVolume; uid?: string }[]>;
}

export function createLayout(rootDir: string): Layout {
  const pods = podLayout(rootDir);
  const csi = join(pods.root, 'plugins/kubernetes.io/csi');
  const devices = join(csi, 'volumeDevices');
  const isBlock = (volume: NodeVolume): boolean => volume.kind === 'csi' && volume.mode === 'block';

  const nodeRecord = (volume: CsiVolume): string =>
    isBlock(volume)
      ? join(devices, fileName(volume.name), 'data')
      : join(csi, fileName(volume.driver), sha256(volume.handle));
  const podRecord = (volume: NodeVolume, uid: string): string => {
    if (volume.kind === 'local-block') return join(pods.volumeDevices(uid), FOLDERS.local, fileName(volume.name));
    if (isBlock(volume)) return join(pods.volumeDevices(uid), FOLDERS.csi, fileName(volume.name));
    return pods.volume(uid, FOLDERS[volume.kind === 'unrecorded' ? 'csi' : volume.kind], volume.name);
  };

  async function scan(machine: Machine): ReturnType<Layout['scan']> {
    const read = async (folder: string, name: string, mode: CsiVolume['mode']): Promise<CsiVolume | undefined> => {
      const { driverName: driver, volumeHandle: handle, volumeLifecycleMode } = await readRecord(machine, folder);
      if (!driver || !handle) return undefined;
      return { kind: 'csi', name, driver, handle, mode: volumeLifecycleMode === 'Ephemeral' ? 'inline' : mode };
    };
    const readBlock = (name: string): Promise<CsiVolume | undefined> =>
      read(join(devices, name, 'data'), name, 'block');
    const inEach = async <T>(folder: string, visit: (name: string) => T[] | Promise<T[]>): Promise<T[]> => {
      const found: T[] = [];
      for (const name of await machine.namesIn(folder)) found.push(...(await visit(name)));
      return found;
    };
    const listed = (volume?: NodeVolume): NodeVolume[] => (volume ? [volume] : []);

    async function ofPod(uid: string): Promise<NodeVolume[]> {
      const mounted = await inEach(pods.volumes(uid), (folder) => {
        const kind = (['csi', 'local', 'nfs'] as const).find((each) => FOLDERS[each] === folder);
        if (!kind) return [];
        return inEach<NodeVolume>(join(pods.volumes(uid), folder), async (name) => [
          kind === 'csi'
            ? ((await read(pods.volume(uid, folder, name), name, 'mount')) ?? { kind: 'unrecorded', name })
            : { kind, name },
        ]);
      });
      const blocks = await inEach(join(pods.volumeDevices(uid), FOLDERS.csi), async (name) =>
        listed(await readBlock(name)),
      );
      const localBlocks = await inEach<NodeVolume>(join(pods.volumeDevices(uid), FOLDERS.local), (name) => [
        { kind: 'local-block', name },
      ]);
      return [...mounted, ...blocks, ...localBlocks];
    }

    const staged = await inEach(csi, (driver) =>
      inEach(join(csi, driver), async (name) =>
        listed(await (driver === 'volumeDevices' ? readBlock(name) : read(join(csi, driver, name), name, 'mount'))),
      ),
    );
    const uids = await machine.namesIn(pods.pods);
    const used = await Promise.all(uids.map(async (uid) => (await ofPod(uid)).map((volume) => ({ volume, uid }))));
    return [...used.flat(), ...staged.map((volume) => ({ volume }))];
  }

  return {
    scan,
    nodeRecord,
    podRecord,
    target(volume, uid) {
      if (isBlock(volume)) return join(devices, 'publish', fileName(volume.name), fileName(uid));
      return join(podRecord(volume, uid), volume.kind === 'csi' || volume.kind === 'unrecorded' ? 'mount' : '');
    },
    staging(volume) {
      if (volume.kind !== 'csi')
        return join(pods.root, 'plugins/kubernetes.io/local-volume/mounts', fileName(volume.name));
      return isBlock(volume)
        ? join(devices, 'staging', fileName(volume.name))
        : join(nodeRecord(volume), 'globalmount');
    },
    blockBind: ({ kind, name }, uid) =>
      kind === 'csi'
        ? join(devices, fileName(name), 'dev', fileName(uid))
        : join(pods.root, 'plugins', FOLDERS.local, 'volumeDevices', fileName(name), fileName(uid)),
    blockFolders: ({ name }) => [join(devices, 'publish', name), join(devices, name, 'dev'), join(devices, name)],
    subPaths: (uid) => pods.subPaths(uid),
  };
}

async function readRecord(machine: Machine, folder: string): Promise<Record<string, string | undefined>> {
  try {
    return { ...(JSON.parse((await machine.readText(join(folder, RECORD))) ?? '{}') as Record<string, string>) };
  } catch (error) {
    // The kubelet does not write these atomically. Any other error must not pass for a volume that is not there.
    if (error instanceof SyntaxError || hasCode(error, 'ENOTDIR')) return {};
    throw error;
  }
}
