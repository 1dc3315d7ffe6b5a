import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { hasCode, PodwrightError, type IdMapping, type Pod } from '@podwright/contracts';
import { makePrivateFolder, namesIn } from '@podwright/machine';
import type { SetupDeps } from '../deps';
import { createQueue } from '../pacing';

/** Gives each pod with `hostUsers: false` a range of the host's IDs, which it keeps in the kubelet's `userns` file. */
export interface UserNamespaces {
  mappingFor(pod: Pod): Promise<IdMapping | undefined>;
  release(uid: string): Promise<void>;
}

const IDS_PER_POD = 65_536;
/** The last ID, 2^32 - 1, means "none" to the kernel. */
const ALL_BUT_THE_HOSTS: IdMapping = { hostId: IDS_PER_POD, length: 2 ** 32 - 2 * IDS_PER_POD };

export function createUserNamespaces(deps: SetupDeps): UserNamespaces {
  const { layout } = deps;
  // The files are the only record, so pods take their ranges one at a time.
  const allocations = createQueue();

  async function stored(uid: string): Promise<IdMapping | undefined> {
    try {
      const { uidMappings } = JSON.parse(await readFile(layout.userNamespace(uid), 'utf8')) as {
        uidMappings: IdMapping[];
      };
      return { hostId: uidMappings[0]!.hostId, length: uidMappings[0]!.length };
    } catch (error) {
      // A file that cannot be read now may still name a range that is in use.
      if (error instanceof Error && 'syscall' in error && !hasCode(error, 'ENOENT', 'ENOTDIR')) throw error;
      return undefined;
    }
  }

  async function allocate(uid: string): Promise<IdMapping> {
    const taken: IdMapping[] = [];
    for (const other of await namesIn(layout.pods)) taken.push(...[(await stored(other)) ?? []].flat());
    const mapping = firstFree(await readPool(), taken);
    const mappings = [{ hostId: mapping.hostId, containerId: 0, length: mapping.length }];
    const file = layout.userNamespace(uid);
    await makePrivateFolder(layout.pod(uid));
    await writeFile(`${file}.tmp`, JSON.stringify({ uidMappings: mappings, gidMappings: mappings }), { mode: 0o600 });
    await rename(`${file}.tmp`, file);
    return mapping;
  }

  return {
    async mappingFor(pod) {
      const { uid } = pod.metadata;
      if (pod.spec.hostUsers !== false || deps.isHonoured(pod, ['spec', 'hostUsers'])) return undefined;
      return (await stored(uid)) ?? allocations(() => allocate(uid));
    },
    async release(uid) {
      if (await stored(uid)) await rm(layout.userNamespace(uid), { force: true });
    },
  };
}

/** An operator confines pods to a range by giving it to the user `kubelet`. */
async function readPool(): Promise<IdMapping> {
  const [, first, count] = /^kubelet:(\d+):(\d+)/m.exec(await readFile('/etc/subuid', 'utf8').catch(() => '')) ?? [];
  return first ? { hostId: Number(first), length: Number(count) } : ALL_BUT_THE_HOSTS;
}

function firstFree(pool: IdMapping, taken: IdMapping[]): IdMapping {
  let hostId = Math.max(pool.hostId, IDS_PER_POD);
  for (const other of taken.toSorted((a, b) => a.hostId - b.hostId)) {
    if (other.hostId < hostId + IDS_PER_POD) hostId = Math.max(hostId, other.hostId + other.length);
  }
  if (hostId + IDS_PER_POD <= pool.hostId + pool.length) return { hostId, length: IDS_PER_POD };
  throw new PodwrightError('limit-exceeded', 'No range of user IDs is free. Give the user kubelet more in /etc/subuid');
}
