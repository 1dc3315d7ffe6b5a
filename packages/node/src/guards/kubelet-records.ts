import { join } from 'node:path';
import { namesIn, pluginVolumeFolder, VOLUME_FOLDERS, type PodLayout } from '@podwright/machine';
import { textOrEmpty } from '../machine/read-text';

/** Something of a pod's that only whoever set it up can keep and release. */
export interface Allocation {
  uid: string;
  description: string;
  volume?: { kindFolder: string; name: string };
}

/** What the kubelet's folders and checkpoints show, beyond the kinds of volume that the setup looks after. */
export async function readAllocations(layout: PodLayout, uids: string[], volumeKinds: string[]): Promise<Allocation[]> {
  const supported = new Set([
    ...Object.values(VOLUME_FOLDERS),
    'kubernetes.io~host-path',
    ...volumeKinds.map(pluginVolumeFolder),
  ]);
  async function volumesIn(uid: string, parent: string): Promise<Allocation[]> {
    const found: Allocation[] = [];
    for (const kindFolder of (await namesIn(parent)).filter((name) => !supported.has(name))) {
      const kind = kindFolder.replace(/^(kubernetes\.io|podwright)~/, '');
      for (const name of await namesIn(join(parent, kindFolder))) {
        found.push({ uid, description: `${kind} volume ${name}`, volume: { kindFolder, name } });
      }
    }
    return found;
  }
  const volumes = uids.flatMap((uid) =>
    [layout.volumes(uid), layout.volumeDevices(uid)].map((at) => volumesIn(uid, at)),
  );
  return (await Promise.all([...volumes, devices(layout.root), claims(layout.root)])).flat();
}

async function devices(rootDir: string): Promise<Allocation[]> {
  const text = await textOrEmpty(join(rootDir, 'device-plugins/kubelet_internal_checkpoint'));
  return listOf(fieldsOf(parse(text).Data).PodDeviceEntries).map(({ PodUID, ResourceName }) => ({
    uid: String(PodUID),
    description: `device ${String(ResourceName)}`,
  }));
}

async function claims(rootDir: string): Promise<Allocation[]> {
  // This file holds its JSON as a string within JSON.
  const { Data } = parse(await textOrEmpty(join(rootDir, 'dra_manager_state')));
  return listOf(parse(typeof Data === 'string' ? Data : '').ClaimInfoStateList).flatMap(({ PodUIDs, ClaimName }) =>
    Object.keys(fieldsOf(PodUIDs)).map((uid) => ({ uid, description: `resource claim ${String(ClaimName)}` })),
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
