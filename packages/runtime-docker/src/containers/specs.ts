import { basename } from 'node:path';
import type { ContainerConfig, Mount, ResourceLimits, SandboxConfig } from '@podwright/contracts';
import type { ContainerCreateOptions, HostConfig, MountSettings, PortBinding } from 'dockerode';
import type { DockerOptions } from '../options';
import { resolvConfOf } from './resolv-conf';
import { securityOptions, seLinuxOptions, userOf } from './security';

// Whatever the image or the daemon's configuration says, probes and restarts are the agent's, and PID 1 is the command.
const UNMANAGED = { Healthcheck: { Test: ['NONE'] } };
const UNMANAGED_HOST = { RestartPolicy: { Name: 'no' }, Init: false };

const PROPAGATION = { HostToContainer: 'rslave', Bidirectional: 'rshared', None: undefined } as const;

/** The pause container, which holds the namespaces that the pod's containers join. */
export function sandboxSpec(
  config: SandboxConfig,
  { image, relayedPorts, oomScore }: { image: string; relayedPorts: number[]; oomScore: number },
): ContainerCreateOptions {
  const { namespaces, dns } = config;
  const onHost = namespaces.network === 'host';
  const bindings: Record<string, PortBinding[]> = {};
  for (const port of relayedPorts) bindings[`${port}/tcp`] = [{ HostIp: '127.0.0.1', HostPort: '' }];
  for (const { containerPort, protocol = 'TCP', hostIP = '', hostPort } of onHost ? [] : config.hostPorts) {
    (bindings[`${containerPort}/${protocol.toLowerCase()}`] ??= []).push({
      HostIp: hostIP,
      HostPort: String(hostPort),
    });
  }
  return {
    ...UNMANAGED,
    Image: image,
    Hostname: onHost ? undefined : config.hostname,
    ExposedPorts: Object.fromEntries(Object.keys(bindings).map((port) => [port, {}])),
    HostConfig: {
      ...UNMANAGED_HOST,
      NetworkMode: onHost ? 'host' : 'bridge',
      IpcMode: namespaces.ipc === 'host' ? 'host' : 'shareable',
      PidMode: namespaces.pid === 'host' ? 'host' : '',
      PortBindings: bindings,
      ...(dns &&
        !resolvConfOf(config) && {
          Dns: dns.servers,
          DnsSearch: dns.searches.length ? dns.searches : ['.'],
          DnsOptions: dns.options,
        }),
      Runtime: config.runtimeHandler,
      Sysctls: config.sysctls,
      CgroupParent: cgroupParentOf(config),
      CpuShares: 2,
      OomScoreAdj: oomScore,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges', ...seLinuxOptions(config.security)],
      LogConfig: { Type: 'none', Config: {} },
    },
  };
}

interface ContainerPlacement extends Pick<DockerOptions, 'logRotation'> {
  sandboxId: string;
  oomScore: number;
  /** Keeps a container out of swap even if it has no memory limit. Only cgroup v1 has the setting. */
  noSwappiness: boolean;
}

export async function containerSpec(
  config: ContainerConfig,
  { sandboxId, oomScore, noSwappiness, logRotation }: ContainerPlacement,
): Promise<ContainerCreateOptions> {
  const { sandbox, resources, spec, security, annotations = {} } = config;
  const { maxBytes = 10 * 2 ** 20, maxFiles = 5 } = logRotation ?? {};
  const pod = `container:${sandboxId}`;
  const pid = { host: 'host', pod, container: config.pidTarget ? `container:${config.pidTarget}` : '' };
  return {
    ...UNMANAGED,
    Image: config.imageId ?? config.image,
    Entrypoint: config.command.length > 0 ? config.command : undefined,
    Cmd: config.args.length > 0 ? config.args : undefined,
    Env: Object.entries(config.env).map(([name, value]) => `${name}=${value}`),
    WorkingDir: config.workingDir,
    User: userOf(security),
    StopSignal: spec.lifecycle?.stopSignal,
    Tty: spec.tty,
    OpenStdin: spec.stdin,
    StdinOnce: spec.stdinOnce,
    // Where cri-dockerd puts them. From Engine 24 they also reach the OCI runtime, through `Annotations`.
    Labels: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`annotation.${key}`, value])),
    HostConfig: {
      ...UNMANAGED_HOST,
      ...(await securityOptions(security)),
      ...bindMounts(withResolvConf(config)),
      ...devicesOf(config),
      ...limitsOf(resources),
      ...(config.annotations && { Annotations: annotations }),
      Runtime: sandbox.runtimeHandler,
      NetworkMode: pod,
      IpcMode: sandbox.namespaces.ipc === 'host' ? 'host' : pod,
      PidMode: pid[sandbox.namespaces.pid],
      UTSMode: sandbox.namespaces.network === 'host' ? 'host' : '',
      CgroupParent: cgroupParentOf(sandbox),
      MemorySwappiness: noSwappiness ? 0 : undefined,
      OomScoreAdj: oomScore,
      // Logs are read back through the API, which the daemon's default driver may not allow.
      LogConfig: { Type: 'json-file', Config: { 'max-size': String(maxBytes), 'max-file': String(maxFiles) } },
    },
  };
}

export function limitsOf(resources: ResourceLimits): HostConfig {
  return {
    CpuShares: resources.cpuShares,
    CpuQuota: resources.cpuQuotaMicros,
    CpuPeriod: resources.cpuPeriodMicros,
    Memory: resources.memoryBytes,
    // Left alone, Docker allows as much swap again.
    MemorySwap: resources.memoryBytes,
  };
}

function devicesOf({ devices, cdiDevices }: ContainerConfig): HostConfig {
  return {
    Devices: devices?.map(({ hostPath, containerPath, permissions }) => ({
      PathOnHost: hostPath,
      PathInContainer: containerPath,
      CgroupPermissions: permissions,
    })),
    DeviceRequests: cdiDevices?.length ? [{ Driver: 'cdi', DeviceIDs: cdiDevices }] : undefined,
  };
}

/** With the systemd driver Docker takes the slice's name, and not its path. */
function cgroupParentOf({ cgroupParent }: SandboxConfig): string | undefined {
  return cgroupParent?.endsWith('.slice') ? basename(cgroupParent) : cgroupParent;
}

function withResolvConf({ sandbox, mounts, security }: ContainerConfig): Mount[] {
  const hostPath = resolvConfOf(sandbox);
  const containerPath = '/etc/resolv.conf';
  if (!hostPath || mounts.some((mount) => mount.containerPath === containerPath)) return mounts;
  return [...mounts, { hostPath, containerPath, readOnly: security.readOnlyRootFilesystem ?? false }];
}

/** `Binds` makes a missing host folder, as CRI runtimes do, but it is split at colons and has few options. */
function bindMounts(mounts: Mount[]): Required<Pick<HostConfig, 'Binds' | 'Mounts'>> {
  const result: ReturnType<typeof bindMounts> = { Binds: [], Mounts: [] };
  for (const { hostPath, containerPath, readOnly, propagation = 'None', recursiveReadOnly } of mounts) {
    const Propagation = PROPAGATION[propagation];
    const target = containerPath.startsWith('/') ? containerPath : `/${containerPath}`;
    // `IfPossible` is what Docker does unasked.
    const ReadOnlyForceRecursive = readOnly && recursiveReadOnly === 'Enabled';
    if (!ReadOnlyForceRecursive && hostPath.startsWith('/') && !(hostPath + target).includes(':')) {
      result.Binds.push(`${hostPath}:${target}:${readOnly ? 'ro' : 'rw'}${Propagation ? `,${Propagation}` : ''}`);
    } else {
      const options = ReadOnlyForceRecursive ? { Propagation, ReadOnlyForceRecursive } : Propagation && { Propagation };
      const BindOptions = options as MountSettings['BindOptions'];
      result.Mounts.push({ Type: 'bind', Source: hostPath, Target: target, ReadOnly: readOnly, BindOptions });
    }
  }
  return result;
}
