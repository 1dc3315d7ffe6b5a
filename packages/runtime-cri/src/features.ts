// A daemon skips the fields of a request that are newer than it is. So it is asked first, by the pods that use one.
import { PodwrightError, type ContainerConfig, type RuntimeInfo, type SandboxConfig } from '@podwright/contracts';
import type { CriClient } from './client';
import { askSettings, describe } from './describe';

function unsupported({ name, version }: RuntimeInfo, what: string, needs: string): PodwrightError {
  return new PodwrightError('unsupported', `${name} ${version} does not support ${what}. It needs ${needs}.`);
}

function handlerOf(info: RuntimeInfo, { runtimeHandler = '' }: SandboxConfig): NonNullable<RuntimeInfo['handlers']>[0] {
  return info.handlers?.find(({ name }) => name === runtimeHandler) ?? { name: runtimeHandler };
}

function checkStrictGroups(info: RuntimeInfo): void {
  if (info.features?.supplementalGroupsPolicy) return;
  throw unsupported(info, 'supplementalGroupsPolicy: Strict', 'containerd 2.0 or CRI-O 1.31');
}

/** A handler that the daemon lacks is refused by the daemon itself. */
export async function checkSandbox(client: CriClient, config: SandboxConfig, signal: AbortSignal): Promise<void> {
  if (!config.userNamespace && !config.security.strictGroups) return;
  const info = await describe(client, signal);
  if (config.security.strictGroups) checkStrictGroups(info);
  if (config.userNamespace && !handlerOf(info, config).userNamespaces) {
    throw unsupported(info, 'hostUsers: false', 'containerd 2.0 or CRI-O 1.30, with runc 1.2 or crun 1.9');
  }
}

/** Rejects what the daemon cannot honour, and drops what the config only asks for if possible. */
export async function fitContainer(
  client: CriClient,
  config: ContainerConfig,
  signal: AbortSignal,
): Promise<ContainerConfig> {
  const { mounts, security, cdiDevices = [] } = config;
  if (!security.strictGroups && cdiDevices.length === 0 && !mounts.some((each) => each.recursiveReadOnly))
    return config;
  const info = await describe(client, signal);
  if (security.strictGroups) checkStrictGroups(info);
  if (cdiDevices.length > 0 && info.name === 'containerd' && !(await askSettings(client, signal)).enableCDI) {
    throw unsupported(info, `the CDI device ${cdiDevices[0]}`, 'containerd 1.7.2 or later, with enable_cdi set');
  }
  if (handlerOf(info, config.sandbox).recursiveReadOnlyMounts) return config;
  const required = mounts.find(({ recursiveReadOnly }) => recursiveReadOnly === 'Enabled');
  if (required) {
    const what = `recursiveReadOnly: Enabled at ${required.containerPath}`;
    throw unsupported(info, what, 'containerd 2.0 or CRI-O 1.30, on Linux 5.12');
  }
  return { ...config, mounts: mounts.map((mount) => ({ ...mount, recursiveReadOnly: undefined })) };
}
