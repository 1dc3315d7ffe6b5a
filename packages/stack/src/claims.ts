import { chmod, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PodwrightError, type Plugin, type Volume } from '@podwright/contracts';
import { keyOf, labelOf, type AddFinding, type Named, type Resource } from './resource';
import { claimNamesOf } from './workloads/pods';
import type { Workload } from './workloads/workload';

const CLAIM_NAME = /^[a-z\d][a-z\d.-]*$/;

const claimOf = (volume: Volume): { claimName: string; readOnly?: boolean } | undefined =>
  volume.persistentVolumeClaim as ReturnType<typeof claimOf>;

/** No name has an underscore, so no two claims share a folder. */
const folderNameOf = (claim: Named): string => labelOf(claim).replace('/', '_');

/** Gives each claim a folder in `directory`, and never removes one. */
export function claims({ directory }: { directory: string }): Plugin {
  const made = new Map<string, Promise<void>>();

  async function makeFolder(path: string): Promise<void> {
    // Any user may write to a claim, so other users of this machine must not get that far.
    await mkdir(directory, { recursive: true, mode: 0o700 });
    // One that is kept from an earlier run keeps the mode that its pods gave it.
    if (await mkdir(path, { recursive: true })) await chmod(path, 0o777);
  }

  return {
    name: 'stack-claims',
    async start() {
      await mkdir(directory, { recursive: true, mode: 0o700 }).catch((cause: unknown) => {
        throw new PodwrightError('invalid-argument', `Cannot keep claims in ${directory}: ${messageOf(cause)}`, {
          cause,
        });
      });
    },
    volumeKinds: {
      persistentVolumeClaim: {
        async setUp(volume, { pod }) {
          const { claimName: name, readOnly } = claimOf(volume)!;
          if (!CLAIM_NAME.test(name)) throw new PodwrightError('unsafe-path', invalidName(name));
          const hostPath = join(directory, folderNameOf({ namespace: pod.metadata.namespace, name }));
          // A second pod must not mount the folder before the first has set its mode.
          const making = made.get(hostPath) ?? makeFolder(hostPath).finally(() => made.delete(hostPath));
          made.set(hostPath, making);
          await making;
          return { hostPath, readOnly };
        },
      },
    },
  };
}

const invalidName = (name: string): string => `${JSON.stringify(name)} cannot be the name of a claim`;

/** Finds the claims that a folder cannot stand in for, and those that pods name and nothing defines. */
export function checkClaims<R extends Resource>(
  resources: R[],
  workloads: (Workload & { resource: R })[],
  findingsOf: (resource: R) => AddFinding,
): void {
  const defined = new Set(workloads.flatMap(claimNamesOf).map(keyOf));
  for (const resource of resources.filter(({ kind }) => kind === 'PersistentVolumeClaim')) {
    const { volumeMode, dataSource, dataSourceRef } = resource.object.spec as Record<string, unknown>;
    const addFinding = findingsOf(resource);
    defined.add(keyOf(resource.object.metadata));
    if (volumeMode === 'Block')
      addFinding('warning', ['spec', 'volumeMode'], 'a claim is a folder, so this is skipped');
    if (dataSource ?? dataSourceRef)
      addFinding('warning', ['spec'], 'the claim starts empty: its data source is not read');
  }
  for (const { resource, namespace, template, templatePath, statefulSet } of workloads) {
    template.spec.volumes?.forEach((volume, index) => {
      const name = claimOf(volume)?.claimName;
      if (name === undefined || statefulSet?.claimTemplates.includes(volume.name)) return;
      const path = [...templatePath, 'spec', 'volumes', index, 'persistentVolumeClaim', 'claimName'];
      if (!CLAIM_NAME.test(name)) return findingsOf(resource)('error', path, invalidName(name));
      if (defined.has(keyOf({ namespace, name }))) return;
      const message = `none of the files has a claim ${name} in namespace ${namespace}. It gets a folder all the same`;
      findingsOf(resource)('warning', path, message);
    });
  }
}
