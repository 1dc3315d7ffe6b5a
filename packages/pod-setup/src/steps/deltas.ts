import { posix } from 'node:path';
import {
  PodwrightError,
  type Capabilities,
  type ContainerConfig,
  type ContainerDelta,
  type ContainerRequest,
  type SandboxConfig,
  type SandboxDelta,
  type Security,
} from '@podwright/contracts';

export interface OwnedDelta<Delta> {
  owner: string;
  delta: Delta;
}

/** The capability that each field of a delta needs, so that no runtime ignores one in silence. */
type Requirements<Delta> = Record<keyof Delta, keyof Capabilities | undefined>;

const SANDBOX_FIELDS: Requirements<SandboxDelta> = {
  dns: 'podNetwork',
  hostPorts: 'podNetwork',
  sysctls: 'podNetwork',
  annotations: undefined,
  cgroupParent: 'resourceLimits',
  runtimeHandler: 'runtimeHandlers',
  supplementalGroups: 'securityContext',
};

const CONTAINER_FIELDS: Requirements<ContainerDelta> = {
  env: undefined,
  volumes: 'mounts',
  mounts: 'mounts',
  devices: 'devices',
  cdiDevices: 'cdiDevices',
  annotations: 'containerAnnotations',
  supplementalGroups: 'securityContext',
};

const inContainer = (path: string): string => posix.resolve('/', path);
const each = (what: string, names: string[]): string[] => names.map((name) => `${what} ${JSON.stringify(name)}`);

export function mergeSandboxDeltas(deltas: OwnedDelta<SandboxDelta>[], capabilities: Capabilities): SandboxDelta {
  requireCapabilities(deltas, SANDBOX_FIELDS, capabilities);
  requireOneOwner(deltas, (delta) => [
    ...(['dns', 'cgroupParent', 'runtimeHandler'] as const).filter((field) => delta[field]),
    ...each('the annotation', Object.keys(delta.annotations ?? {})),
    ...each('the sysctl', Object.keys(delta.sysctls ?? {})),
    ...(delta.hostPorts ?? []).map(({ hostPort, protocol = 'TCP' }) => `the host port ${hostPort}/${protocol}`),
  ]);
  return merge(deltas);
}

export function mergeContainerDeltas(deltas: OwnedDelta<ContainerDelta>[], capabilities: Capabilities): ContainerDelta {
  requireCapabilities(deltas, CONTAINER_FIELDS, capabilities);
  for (const { owner, delta } of deltas) {
    if (Object.values(delta.env ?? {}).every((value) => typeof value === 'string')) continue;
    throw new PodwrightError('invalid-argument', `The plugin ${owner} sets env, which must be strings by name`);
  }
  requireOneOwner(deltas, ({ env = {}, volumes = {}, annotations = {}, mounts = [], devices = [] }) => [
    ...each('the variable', Object.keys(env)),
    ...each('the volume', Object.keys(volumes)),
    ...each('the annotation', Object.keys(annotations)),
    ...each(
      'the path',
      [...mounts, ...devices].map(({ containerPath }) => inContainer(containerPath)),
    ),
  ]);
  return merge(deltas);
}

export function applyToSandbox(config: SandboxConfig, delta: SandboxDelta): SandboxConfig {
  const { hostPorts = [], annotations, sysctls, supplementalGroups, ...replaced } = delta;
  return {
    ...config,
    ...replaced,
    hostPorts: [...config.hostPorts, ...hostPorts],
    annotations: { ...config.annotations, ...annotations },
    sysctls: { ...config.sysctls, ...sysctls },
    security: withGroups(config.security, supplementalGroups),
  };
}

/** The steps' variables go first in the container's `env`, so that any setup expands them in `$(NAME)`. */
export function applyToRequest(request: ContainerRequest, { env = {}, volumes }: ContainerDelta): ContainerRequest {
  const { container } = request;
  const added = Object.entries(env).map(([name, value]) => ({ name, value: value.replaceAll('$', () => '$$') }));
  return {
    ...request,
    ...(added.length > 0 && { container: { ...container, env: [...added, ...(container.env ?? [])] } }),
    ...(volumes && { volumes: { ...request.volumes, ...volumes } }),
  };
}

export function applyToContainer(
  config: ContainerConfig,
  { container }: ContainerRequest,
  delta: ContainerDelta,
): ContainerConfig {
  const { env = {}, volumes = {}, mounts = [], devices, cdiDevices, annotations } = delta;
  const ownVariables = new Set(container.env?.map(({ name }) => name));
  const byPath = new Map(config.mounts.map((mount) => [inContainer(mount.containerPath), mount]));
  const addedPaths = new Set(mounts.map(({ containerPath }) => inContainer(containerPath)));

  for (const { name, mountPath, readOnly, subPath, subPathExpr, mountPropagation } of container.volumeMounts ?? []) {
    const containerPath = inContainer(mountPath);
    if (addedPaths.has(containerPath)) {
      throw new PodwrightError('conflict', `A plugin mounts ${containerPath}, and so does the volume "${name}"`);
    }
    // A setup that does not read `request.volumes` has left these out.
    const volume = Object.hasOwn(volumes, name) && !byPath.has(containerPath) && volumes[name];
    if (!volume) continue;
    if (subPath || subPathExpr) {
      throw new PodwrightError('unsupported', `This agent's setup cannot mount a subPath of the volume "${name}"`);
    }
    byPath.set(containerPath, {
      hostPath: volume.hostPath,
      containerPath,
      readOnly: Boolean(readOnly || volume.readOnly),
      propagation: mountPropagation,
    });
  }
  for (const mount of mounts) byPath.set(inContainer(mount.containerPath), mount);

  return {
    ...config,
    spec: container,
    env: { ...config.env, ...Object.fromEntries(Object.entries(env).filter(([name]) => !ownVariables.has(name))) },
    mounts: [...byPath.values()],
    security: withGroups(config.security, delta.supplementalGroups),
    ...(devices && { devices: [...(config.devices ?? []), ...devices] }),
    ...(cdiDevices && { cdiDevices: [...(config.cdiDevices ?? []), ...cdiDevices] }),
    ...(annotations && { annotations: { ...config.annotations, ...annotations } }),
  };
}

function withGroups(security: Security, groups: number[] | undefined): Security {
  if (!groups) return security;
  return { ...security, supplementalGroups: [...new Set([...(security.supplementalGroups ?? []), ...groups])] };
}

function fieldsSetIn(delta: object): [string, unknown][] {
  return Object.entries(delta).filter(([, value]) => value && Object.keys(value as object).length > 0);
}

function requireCapabilities<Delta extends object>(
  deltas: OwnedDelta<Delta>[],
  requirements: Requirements<Delta>,
  capabilities: Capabilities,
): void {
  for (const { owner, delta } of deltas) {
    for (const [field] of fieldsSetIn(delta)) {
      if (!Object.hasOwn(requirements, field)) {
        const known = Object.keys(requirements).join(', ');
        throw new PodwrightError('invalid-argument', `The plugin ${owner} sets ${field}. A step may set ${known}`);
      }
      const needed = requirements[field as keyof Delta];
      if (needed && !capabilities[needed]) {
        const why = `this runtime lacks the capability "${needed}"`;
        throw new PodwrightError('unsupported', `The plugin ${owner} sets ${field}, but ${why}`);
      }
    }
  }
}

function requireOneOwner<Delta>(deltas: OwnedDelta<Delta>[], claimsOf: (delta: Delta) => string[]): void {
  const owners = new Map<string, string>();
  for (const { owner, delta } of deltas) {
    for (const claim of new Set(claimsOf(delta))) {
      const other = owners.get(claim);
      if (other) throw new PodwrightError('conflict', `The plugins ${other} and ${owner} both set ${claim}`);
      owners.set(claim, owner);
    }
  }
}

/** Joins lists and maps. No two deltas have the same key, or both have a field that is replaced whole. */
function merge<Delta extends object>(deltas: OwnedDelta<Delta>[]): Delta {
  const merged: Record<string, unknown> = {};
  for (const [field, value] of deltas.flatMap(({ delta }) => fieldsSetIn(delta))) {
    const soFar = merged[field];
    if (soFar === undefined) merged[field] = value;
    else merged[field] = Array.isArray(soFar) ? soFar.concat(value) : { ...soFar, ...(value as object) };
  }
  return merged as Delta;
}
