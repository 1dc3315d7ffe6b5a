import { resolve } from 'node:path';
import type { Plugin, PluginHost, Pod } from '@podwright/contracts';
import { FILE_SOURCE } from '@podwright/pod-model';
import { followFolder } from './follow-folder';
import { readFolder, readPods } from './read-folder';
import { nameOf, toStaticPod } from './static-pod';

export interface StaticPodsOptions {
  /** A folder of manifests, or one file. It need not exist yet. */
  path: string;
  /** How often to look when the file system has told of no change. Defaults to 20 s, as on the kubelet. */
  rescanMs?: number;
}

/** A file with a fault gives nothing. Of two that name one pod, the first counts. */
async function listPods(path: string, { node, clock }: PluginHost, signal: AbortSignal): Promise<Pod[]> {
  const pods = new Map<string, Pod>();
  for (const [file, content] of await readFolder(resolve(path))) {
    signal.throwIfAborted();
    const parsed = await readPods(content);
    for (const written of 'pods' in parsed ? parsed.pods : []) {
      const pod = toStaticPod(written, { nodeName: node.name, file, seenAt: clock.now() });
      if (!pods.has(nameOf(pod.metadata))) pods.set(nameOf(pod.metadata), pod);
    }
  }
  return [...pods.values()];
}

/** Runs the pods in a folder, and follows its files as they come, change and go. */
export function staticPods({ path, rescanMs = 20_000 }: StaticPodsOptions): Plugin {
  return {
    name: 'static-pods',
    sources: [
      {
        name: FILE_SOURCE,
        start: (feed, host) => followFolder({ path, rescanMs, feed, host }),
        list: (host, signal) => listPods(path, host, signal),
      },
    ],
  };
}
