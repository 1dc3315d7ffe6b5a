import { mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { PodwrightError, type ContainerRequest, type Mount, type VolumeMount } from '@podwright/contracts';
import { expandVariables } from '@podwright/pod-model';
import { isWithin } from '../layout';
import { exists, ignoreMissing } from '../machine/files';
import type { Workshop } from '../workshop';
import type { PodVolumes } from './pod-volumes';
import { resolveSubPath } from './sub-path';

export interface MountsRequest extends Omit<ContainerRequest, 'volumes'> {
  volumes: PodVolumes;
  variables: Map<string, string>;
}

const MAX_PATH = 4096;

export async function volumeMounts(workshop: Workshop, request: MountsRequest): Promise<Mount[]> {
  const { pod, container, volumes, variables, signal } = request;
  const mounts: Mount[] = [];
  const projectedFolders = new Set<string>();
  for (const [index, mount] of (container.volumeMounts ?? []).entries()) {
    const volume = volumes.get(mount.name);
    if (!volume) throw new PodwrightError('not-found', `volumeMounts[${index}]: the pod has no volume "${mount.name}"`);
    const subPath = subPathOf(mount, variables);
    const hostPath = subPath
      ? await resolveSubPath(workshop, {
          volumePath: volume.hostPath,
          subPath,
          pin: workshop.layout.subPath(pod.metadata.uid, mount.name, container.name, index),
          // As written: once expanded, it may hold a Secret's value.
          what: `The subPath ${JSON.stringify(mount.subPathExpr || mount.subPath)} of volume "${mount.name}"`,
          signal,
        })
      : volume.hostPath;
    if (volume.isProjected && !subPath) projectedFolders.add(hostPath);
    mounts.push({
      hostPath,
      containerPath: posix.resolve('/', mount.mountPath),
      readOnly: Boolean(mount.readOnly || volume.readOnly),
      propagation: mount.mountPropagation,
    });
  }
  for (const outer of mounts.filter(({ hostPath }) => projectedFolders.has(hostPath)))
    await makeMountPoints(outer, mounts);
  return mounts;
}

function subPathOf({ name, subPath, subPathExpr }: VolumeMount, variables: Map<string, string>): string | undefined {
  if (!subPathExpr) return subPath;
  return expandVariables(subPathExpr, (variable) => {
    const value = variables.get(variable);
    if (value && value.length <= MAX_PATH) return value;
    const fault = value ? `${variable} is too long for a path` : `missing value for ${variable}`;
    throw new PodwrightError('invalid-manifest', `The subPathExpr of volume "${name}": ${fault}`);
  });
}

/** A runtime cannot make a mount point inside a volume that it has mounted read-only. */
async function makeMountPoints(outer: Mount, mounts: Mount[]): Promise<void> {
  for (const inner of mounts.filter(({ containerPath }) => isWithin(containerPath, outer.containerPath))) {
    const point = join(outer.hostPath, posix.relative(outer.containerPath, inner.containerPath));
    if (await exists(point)) continue;
    const isFolder = (await stat(inner.hostPath).catch(ignoreMissing))?.isDirectory() ?? true;
    await mkdir(isFolder ? point : dirname(point), { recursive: true, mode: 0o755 });
    if (!isFolder) await writeFile(point, '');
  }
}
