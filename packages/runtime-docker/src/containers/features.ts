// The daemon skips the fields of a request that are newer than it is. So it is asked first, by the pods that use one.
import { PodwrightError, type ContainerConfig, type SandboxConfig } from '@podwright/contracts';
import type { Deps } from '../deps';

export async function checkSandbox({ daemon }: Deps, config: SandboxConfig, signal: AbortSignal): Promise<void> {
  const { runtimeHandler } = config;
  if (!runtimeHandler) return;
  // The daemon takes on new runtimes without a restart.
  const names = Object.keys((await daemon.info(signal, { fresh: true })).Runtimes ?? {});
  if (names.includes(runtimeHandler)) return;
  const fix = `It has ${names.join(', ')}. Add it under "runtimes" in daemon.json.`;
  throw new PodwrightError('unsupported', `Docker has no runtime ${JSON.stringify(runtimeHandler)}. ${fix}`);
}

export async function checkContainer({ daemon }: Deps, config: ContainerConfig, signal: AbortSignal): Promise<void> {
  const [device] = config.cdiDevices ?? [];
  if (device && !(await daemon.info(signal)).CDISpecDirs?.length) {
    const needs = 'It needs Engine 25 or later, with the feature "cdi" on.';
    throw new PodwrightError('unsupported', `This Docker does not support the CDI device ${device}. ${needs}`);
  }
  const mount = config.mounts.find(({ recursiveReadOnly }) => recursiveReadOnly === 'Enabled');
  if (mount && !(await daemon.hasRecursiveReadOnly(signal))) {
    const what = `recursiveReadOnly: Enabled at ${mount.containerPath}`;
    throw new PodwrightError('unsupported', `This Docker does not support ${what}. It needs Engine 25 on Linux 5.12.`);
  }
}
