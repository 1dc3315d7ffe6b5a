import type { Volume } from '@podwright/contracts';

/** The kubelet's folder for each kind that it keeps under the pod. A takeover finds the volumes there. */
export const KUBELET_FOLDERS = {
  emptyDir: 'kubernetes.io~empty-dir',
  configMap: 'kubernetes.io~configmap',
  secret: 'kubernetes.io~secret',
  downwardAPI: 'kubernetes.io~downward-api',
  projected: 'kubernetes.io~projected',
} as const;

export const BUILT_IN_KINDS: readonly string[] = [...Object.keys(KUBELET_FOLDERS), 'hostPath'];

export function pluginFolder(kind: string): string {
  return `podwright~${kind}`;
}

/** A volume that names no source is an emptyDir, as the API server has it. */
export function kindOf(volume: Volume): string {
  return Object.keys(volume).find((key) => key !== 'name' && volume[key]) ?? 'emptyDir';
}
