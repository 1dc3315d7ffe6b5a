import { join, resolve } from 'node:path';
import { PodwrightError, type PodRef, type Volume } from '@podwright/contracts';

/** The kubelet's paths under its root folder, so that either agent finds what the other left. */
export interface PodLayout {
  root: string;
  pods: string;
  pod(uid: string): string;
  /** Holds a folder for each kind of volume, such as `kubernetes.io~csi`. */
  volumes(uid: string): string;
  volume(uid: string, kindFolder: string, name: string): string;
  /** Like `volumes`, for block devices. */
  volumeDevices(uid: string): string;
  /** What a kind of volume, or the runtime, keeps about the pod. */
  pluginData(uid: string, kindFolder: string): string;
  /** Holds the bind mount of each `subPath`. */
  subPaths(uid: string): string;
  hostsFile(uid: string): string;
}

/** Linux takes no longer path. */
export const MAX_PATH = 4096;

/** The kubelet's folder for each kind of volume whose files are the agent's own. */
export const VOLUME_FOLDERS = {
  emptyDir: 'kubernetes.io~empty-dir',
  configMap: 'kubernetes.io~configmap',
  secret: 'kubernetes.io~secret',
  downwardAPI: 'kubernetes.io~downward-api',
  projected: 'kubernetes.io~projected',
} as const;

/** The folder of a kind that a plugin supplies through `volumeKinds`. */
export function pluginVolumeFolder(kind: string): string {
  return `podwright~${kind}`;
}

/** The key of a volume's source. One that names none is an emptyDir, as the API server has it. */
export function volumeKindOf(volume: Volume): string {
  return Object.keys(volume).find((key) => key !== 'name' && volume[key]) ?? 'emptyDir';
}

export function podLayout(rootDir: string): PodLayout {
  const root = resolve(rootDir);
  const pods = join(root, 'pods');
  const pod = (uid: string): string => join(pods, fileName(uid));
  return {
    root,
    pods,
    pod,
    volumes: (uid) => join(pod(uid), 'volumes'),
    volume: (uid, kindFolder, name) => join(pod(uid), 'volumes', fileName(kindFolder), fileName(name)),
    volumeDevices: (uid) => join(pod(uid), 'volumeDevices'),
    pluginData: (uid, kindFolder) => join(pod(uid), 'plugins', fileName(kindFolder)),
    subPaths: (uid) => join(pod(uid), 'volume-subpaths'),
    hostsFile: (uid) => join(pod(uid), 'etc-hosts'),
  };
}

/** The name of a pod's folder in `/var/log/pods`. */
export function logFolderName({ namespace, name, uid }: PodRef): string {
  return fileName(`${namespace}_${name}_${uid}`);
}

/** Nothing for a name that `logFolderName` did not give. */
export function uidOfLogFolder(name: string): string | undefined {
  return /^[^_]+_[^_]+_(.+)$/.exec(name)?.[1];
}

/** Gives the name back if it is one step of a path. A source need not have validated its pods. */
export function fileName(name: string): string {
  if (!/^\.{0,2}$|[/\0]/.test(name)) return name;
  throw new PodwrightError('unsafe-path', `${JSON.stringify(name)} cannot name a folder. Use letters, digits and '-'`);
}

/** By the text of the two paths alone. A folder is within itself. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}
