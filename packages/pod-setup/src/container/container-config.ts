import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import type { ContainerConfig, ContainerRequest, Mount } from '@podwright/contracts';
import { containerHash, DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import { ignoreMissing, writeWithMode } from '../machine/files';
import { hostsOf } from '../sandbox/hosts-file';
import type { PodVolumes } from '../volumes/pod-volumes';
import { volumeMounts } from '../volumes/volume-mounts';
import type { Workshop } from '../workshop';
import { environmentOf } from './environment';
import type { PodObjects } from './pod-objects';
import { containerResources } from './resources';
import { containerSecurity } from './security';
import { makeTerminationFile } from './termination-message';

/** What is kept of a pod from `prepare` to `release`. */
export interface PreparedPod {
  volumes: PodVolumes;
  objects?: PodObjects;
  /** The text that its hosts file was last given. */
  hosts?: string;
}

export async function containerConfig(
  workshop: Workshop,
  request: ContainerRequest,
  prepared: PreparedPod,
): Promise<ContainerConfig> {
  const { pod, container, sandbox, attempt, image } = request;
  const { capabilities } = workshop.runtime;
  const security = capabilities.securityContext ? containerSecurity(workshop, request) : {};
  const { variables, expand } = await environmentOf(workshop, request);
  const mounts = capabilities.mounts
    ? await Promise.all([
        volumeMounts(workshop, { ...request, volumes: prepared.volumes, variables }),
        managedMounts(workshop, request, prepared),
      ])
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
    resources: capabilities.resourceLimits ? containerResources(pod, container, workshop.options) : {},
    security,
    spec: container,
    gracePeriodSeconds: pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
  };
}

/** The hosts file and the termination message file, unless the container mounts something of its own there. */
async function managedMounts(workshop: Workshop, request: ContainerRequest, prepared: PreparedPod): Promise<Mount[]> {
  const { pod, container, podIps } = request;
  const taken = container.volumeMounts?.map(({ mountPath }) => posix.resolve('/', mountPath)) ?? [];
  const mount = async (path: string, make: () => Promise<string>): Promise<Mount[]> => {
    const containerPath = posix.resolve('/', path);
    return taken.includes(containerPath) ? [] : [{ hostPath: await make(), containerPath, readOnly: false }];
  };
  const makeHostsFile = async (): Promise<string> => {
    const path = workshop.layout.hostsFile(pod.metadata.uid);
    const hosts = await hostsOf(pod, podIps, workshop.options);
    // A write empties it under the pod's running containers: for a moment, or on a full disk for good.
    prepared.hosts ??= await readFile(path, 'utf8').catch(ignoreMissing);
    if (hosts !== prepared.hosts) await writeWithMode(path, hosts, 0o644);
    prepared.hosts = hosts;
    return path;
  };
  const mounts = await Promise.all([
    workshop.runtime.capabilities.podNetwork ? mount('/etc/hosts', makeHostsFile) : [],
    mount(container.terminationMessagePath || '/dev/termination-log', () =>
      makeTerminationFile(workshop.layout, request),
    ),
  ]);
  return mounts.flat();
}
