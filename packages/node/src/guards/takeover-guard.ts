import { join } from 'node:path';
import { printable, PodwrightError, type Plugin } from '@podwright/contracts';
import { listPods } from '../list-pods';
import { namesIn, textOrEmpty } from '../optional-files';

export interface TakeoverGuardOptions {
  /** The kubelet's, such as `/var/lib/kubelet`. */
  rootDir: string;
  /** The kinds of volume that plugins supply, such as `nfs`. One that the kubelet mounted is still refused. */
  volumeKinds?: string[];
}

/** Something of a pod's that only whoever set it up can keep and release. */
type Holding = [uid: string, what: string];

const BUILT_IN_KINDS = ['empty-dir', 'configmap', 'secret', 'projected', 'downward-api', 'host-path'];

/** Refuses to start on a node that runs pods with volumes or devices that Podwright cannot look after, and names them. */
export function takeoverGuard({ rootDir, volumeKinds = [] }: TakeoverGuardOptions): Plugin {
  return {
    name: 'takeover-guard',
    async start(host) {
      const kinds = new Set([
        ...BUILT_IN_KINDS.map((kind) => `kubernetes.io~${kind}`),
        ...volumeKinds.map((kind) => `podwright~${kind}`),
      ]);
      const holdings = (await Promise.all([volumes(rootDir, kinds), devices(rootDir), claims(rootDir)])).flat();
      if (holdings.length === 0) return;
      // The kubelet's records outlast the pods that they are about.
      const pods = await listPods(host);
      const lines = pods.flatMap(({ pod, sandboxes, instances }) => {
        const held = new Set(holdings.filter(([uid]) => uid === pod.uid).map(([, what]) => what));
        const runs =
          sandboxes.some(({ state }) => state === 'ready') || instances.some(({ state }) => state === 'running');
        return runs && held.size > 0 ? [printable(`  ${pod.namespace}/${pod.name}: ${[...held].join(', ')}`)] : [];
      });
      if (lines.length === 0) return;
      throw new PodwrightError(
        'unsupported',
        `This node runs pods with volumes or devices that Podwright cannot look after:\n${lines.sort().join('\n')}\n` +
          'Start the kubelet again and move them off the node (kubectl drain), then start Podwright.',
      );
    },
  };
}

async function volumes(rootDir: string, supported: Set<string>): Promise<Holding[]> {
  async function ofPod(uid: string, folder: string): Promise<Holding[]> {
    const found: Holding[] = [];
    for (const entry of await namesIn(join(rootDir, 'pods', uid, folder))) {
      if (supported.has(entry)) continue;
      for (const name of await namesIn(join(rootDir, 'pods', uid, folder, entry))) {
        found.push([uid, `${entry.replace(/^(kubernetes\.io|podwright)~/, '')} volume ${name}`]);
      }
    }
    return found;
  }
  const uids = await namesIn(join(rootDir, 'pods'));
  return (await Promise.all(uids.flatMap((uid) => [ofPod(uid, 'volumes'), ofPod(uid, 'volumeDevices')]))).flat();
}

async function devices(rootDir: string): Promise<Holding[]> {
  const text = await textOrEmpty(join(rootDir, 'device-plugins/kubelet_internal_checkpoint'));
  const entries = listOf(fieldsOf(parse(text).Data).PodDeviceEntries);
  return entries.map(({ PodUID, ResourceName }) => [String(PodUID), `device ${String(ResourceName)}`]);
}

async function claims(rootDir: string): Promise<Holding[]> {
  // This file holds its JSON as a string within JSON.
  const { Data } = parse(await textOrEmpty(join(rootDir, 'dra_manager_state')));
  return listOf(parse(typeof Data === 'string' ? Data : '').ClaimInfoStateList).flatMap(({ PodUIDs, ClaimName }) =>
    Object.keys(fieldsOf(PodUIDs)).map((uid): Holding => [uid, `resource claim ${String(ClaimName)}`]),
  );
}

const fieldsOf = (value: unknown): Record<string, unknown> => Object(value) as Record<string, unknown>;
const listOf = (value: unknown): Record<string, unknown>[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

function parse(text: string): Record<string, unknown> {
  try {
    return fieldsOf(JSON.parse(text));
  } catch {
    return {};
  }
}
