import type { Plugin } from '@podwright/contracts';
import { followFolder } from './follow-folder';
import { SOURCE } from './static-pod';

export interface StaticPodsOptions {
  /** A folder of manifests, or one file. It need not exist yet. */
  path: string;
  /** How often to look when the file system has told of no change. Defaults to 20 s, as on the kubelet. */
  rescanMs?: number;
}

/** Runs the pods in a folder, and follows its files as they come, change and go. */
export function staticPods({ path, rescanMs = 20_000 }: StaticPodsOptions): Plugin {
  return {
    name: 'static-pods',
    sources: [{ name: SOURCE, start: (feed, host) => followFolder({ path, rescanMs, feed, host }) }],
  };
}
