import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import {
  PodwrightError,
  withDeadline,
  type ContainerRequest,
  type Mount,
  type Pod,
  type VolumeMount,
} from '@podwright/contracts';
import { exists, kindOfPath, localFiles, MAX_PATH, withTenantFiles, type Files } from '@podwright/machine';
import { containersOf, expandVariables } from '@podwright/pod-model';
import type { SetupDeps } from '../deps';
import { createPacer } from '../pacing';
import { projectionOf } from './projection';
import { pinEntry, withSubPath } from './sub-path';
import { ownFolderOf } from './volume-folder';

interface PlannedMount {
  mount: Mount;
  declared: VolumeMount;
  index: number;
  subPath?: string;
}

const SUB_PATHS_TIMEOUT_MS = 60_000;
const SUB_PATHS_WARNING_MS = 10_000;

/** Mounts the request's volumes as the container says, whichever step has set them up. */
export async function volumeMounts(
  deps: SetupDeps,
  request: ContainerRequest,
  variables: Map<string, string>,
): Promise<Mount[]> {
  const { pod, container, volumes = {}, signal } = request;
  const pace = createPacer(signal);
  const planned: PlannedMount[] = [];
  const withSubPaths = new Map<string, PlannedMount[]>();
  for (const [index, declared] of (container.volumeMounts ?? []).entries()) {
    await pace();
    const { name, mountPath, readOnly, recursiveReadOnly, mountPropagation } = declared;
    const volume = Object.hasOwn(volumes, name) ? volumes[name] : undefined;
    if (!volume) throw new PodwrightError('not-found', `volumeMounts[${index}]: the pod has no volume "${name}"`);
    const isRecursive = readOnly && recursiveReadOnly !== 'Disabled' && deps.runtime.capabilities.recursiveReadOnly;
    const mount: Mount = {
      hostPath: volume.hostPath,
      containerPath: posix.resolve('/', mountPath),
      readOnly: Boolean(readOnly || volume.readOnly),
      propagation: mountPropagation,
      ...(isRecursive && { recursiveReadOnly }),
    };
    const each = { mount, declared, index, subPath: subPathOf(declared, variables) };
    planned.push(each);
    if (!each.subPath) continue;
    if (!withSubPaths.has(volume.hostPath)) withSubPaths.set(volume.hostPath, []);
    withSubPaths.get(volume.hostPath)!.push(each);
  }

  const own = ownFolders(deps, pod);
  for (const [volumePath, group] of withSubPaths) {
    const work = (files: Files, inner: AbortSignal): Promise<void> =>
      resolveSubPaths(deps, { ...request, signal: inner }, files, group);
    if (own.has(volumePath)) await work(localFiles, signal);
    else {
      const what = `Opening the subPaths of volume "${group[0]!.declared.name}"`;
      const message = `${what} has taken more than ${SUB_PATHS_WARNING_MS / 1000} s`;
      const cancelWarning = deps.clock.after(SUB_PATHS_WARNING_MS, () =>
        deps.recordEvent(pod, { type: 'Warning', reason: 'FailedMount', message }),
      );
      await withDeadline({ clock: deps.clock, ms: SUB_PATHS_TIMEOUT_MS, signal, what }, (inner) =>
        withTenantFiles(volumePath, inner, (files) => work(files, inner)),
      ).finally(cancelWarning);
    }
  }
  const mounts = planned.map(({ mount }) => mount);
  await makeMountPoints(mounts, own, signal);
  return mounts;
}

/** Those that a container mounts or reads a variable from. */
export function usedVolumeNames(pod: Pod): Set<string> {
  return new Set(
    containersOf(pod).flatMap(({ container: { volumeMounts, env } }) => [
      ...(volumeMounts ?? []).map(({ name }) => name),
      ...(env ?? []).flatMap(({ valueFrom }) => valueFrom?.fileKeyRef?.volumeName ?? []),
    ]),
  );
}

/** The folders on the agent's own disk in which no container can mount anything, each with whether it is projected. */
export function ownFolders(deps: SetupDeps, pod: Pod): Map<string, { isProjected: boolean }> {
  const mounts = containersOf(pod).flatMap(({ container }) => container.volumeMounts ?? []);
  const shared = new Set(mounts.filter((mount) => mount.mountPropagation === 'Bidirectional').map(({ name }) => name));
  const used = usedVolumeNames(pod);
  return new Map(
    (pod.spec.volumes ?? []).flatMap((volume) => {
      const isProjected = projectionOf(volume) !== undefined;
      const folder =
        used.has(volume.name) && (isProjected || !shared.has(volume.name)) && ownFolderOf(deps, pod, volume);
      return folder ? [[folder, { isProjected }]] : [];
    }),
  );
}

/** An agent that may not mount can only check each path, and pass it on by name. */
async function resolveSubPaths(
  { layout, canMount }: SetupDeps,
  { pod, container, signal }: ContainerRequest,
  files: Files,
  group: PlannedMount[],
): Promise<void> {
  for (const { mount, declared, index, subPath = '' } of group) {
    signal.throwIfAborted();
    // As written: once expanded, it may hold a Secret's value.
    const what = `The subPath ${JSON.stringify(declared.subPathExpr || declared.subPath)} of volume "${declared.name}"`;
    const pin = layout.subPath(pod.metadata.uid, declared.name, container.name, index);
    mount.hostPath = await withSubPath(
      files,
      { volumePath: mount.hostPath, subPath, what, create: true },
      async (entry) => {
        if (canMount) await pinEntry(files, entry, { pin, what, signal });
        return canMount ? pin : entry.path;
      },
    );
  }
}

function subPathOf({ name, subPath, subPathExpr }: VolumeMount, variables: Map<string, string>): string | undefined {
  if (!subPathExpr) return subPath;
  let length = 0;
  return expandVariables(subPathExpr, (variable) => {
    const value = variables.get(variable);
    if (value && (length += value.length) <= MAX_PATH) return value;
    const fault = value ? `${variable} is too long for a path` : `missing value for ${variable}`;
    throw new PodwrightError('invalid-manifest', `The subPathExpr of volume "${name}": ${fault}`);
  });
}

/** A runtime cannot make a mount point inside a volume that it has mounted read-only. */
async function makeMountPoints(
  mounts: Mount[],
  own: ReturnType<typeof ownFolders>,
  signal: AbortSignal,
): Promise<void> {
  const projected = mounts.filter(({ hostPath }) => own.get(hostPath)?.isProjected);
  const folderAt = new Map(projected.map(({ containerPath, hostPath }) => [containerPath, hostPath]));
  const pace = createPacer(signal);
  for (const inner of mounts.filter(({ containerPath }) => containerPath.length <= MAX_PATH)) {
    await pace();
    for (let outer = inner.containerPath; outer !== '/';) {
      outer = posix.dirname(outer);
      const folder = folderAt.get(outer);
      const point = folder && join(folder, posix.relative(outer, inner.containerPath));
      if (!point || (await exists(point))) continue;
      const isFolder =
        own.has(inner.hostPath) || ((await kindOfPath(inner.hostPath, signal)) ?? 'directory') === 'directory';
      await mkdir(isFolder ? point : dirname(point), { recursive: true, mode: 0o755 });
      if (!isFolder) await writeFile(point, '');
    }
  }
}
