import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import type { ContainerConfig, ContainerRequest, Mount } from '@podwright/contracts';
import { ignoreMissing } from '@podwright/machine';
import { containerHash, DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import { writeWithMode } from '../ownership';
import { hostsOf } from '../sandbox/hosts-file';
import { volumeMounts } from '../volumes/volume-mounts';
import type { SetupDeps } from '../deps';
import { environmentOf } from './environment';
import type { PodObjects } from './pod-objects';
import { containerResources } from './resources';
import { containerSecurity } from './security';
import { makeTerminationFile } from './termination-message';

/** What is kept of a pod from `prepare` to `release`. */
export interface PreparedPod {
  objects?: PodObjects;
  /** The text that its hosts file was last given. */
  hosts?: string;
}

export async function containerConfig(
  deps: SetupDeps,
  request: ContainerRequest,
  prepared: PreparedPod,
): Promise<ContainerConfig> {
  const { pod, container, sandbox, attempt, image } = request;
  const { capabilities } = deps.runtime;
  const security = capabilities.securityContext ? containerSecurity(deps, request) : {};
  const { variables, expand } = await environmentOf(deps, request);
  const mounts = capabilities.mounts
    ? await Promise.all([volumeMounts(deps, request, variables), managedMounts(deps, request, prepared)])
    : [];
  return {
    sandbox,
    name: container.name,
    attempt,
    hash: containerHash(container),
    image: container.image ?? '',
    imageId: image?.id,
    command: container.command?.map(expand) ?? [],
    args: container.args?.map(expand) ?? [],
    env: Object.fromEntries(variables),
    workingDir: container.workingDir || undefined,
    mounts: mounts.flat(),
    resources: containerResources(deps, pod, container),
    security,
    spec: container,
    gracePeriodSeconds: pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
  };
}

/** The hosts file and the termination message file, unless the container mounts something of its own there. */
async function managedMounts(deps: SetupDeps, request: ContainerRequest, prepared: PreparedPod): Promise<Mount[]> {
  const { pod, container, podIps } = request;
  const taken = container.volumeMounts?.map(({ mountPath }) => posix.resolve('/', mountPath)) ?? [];
  const mount = async (path: string, make: () => Promise<string>): Promise<Mount[]> => {
    const containerPath = posix.resolve('/', path);
    return taken.includes(containerPath) ? [] : [{ hostPath: await make(), containerPath, readOnly: false }];
  };
  const makeHostsFile = async (): Promise<string> => {
    const path = deps.layout.hostsFile(pod.metadata.uid);
    const hosts = await hostsOf(pod, podIps, deps.options);
    // A write empties it under the pod's running containers: for a moment, or on a full disk for good.
    prepared.hosts ??= await readFile(path, 'utf8').catch(ignoreMissing);
    if (hosts !== prepared.hosts) await writeWithMode(path, hosts, 0o644);
    prepared.hosts = hosts;
    return path;
  };
  const mounts = await Promise.all([
    deps.runtime.capabilities.podNetwork ? mount('/etc/hosts', makeHostsFile) : [],
    mount(container.terminationMessagePath || '/dev/termination-log', () => makeTerminationFile(deps.layout, request)),
  ]);
  return mounts.flat();
}
