import { release, type } from 'node:os';
import type { NodeInfo } from '@podwright/contracts';
import { textOrEmpty } from './read-text';

const GO_NAMES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le', win32: 'windows' };

export async function readNodeInfo(): Promise<NodeInfo> {
  const [machineID, systemUUID, bootID, osRelease] = await Promise.all([
    textOrEmpty('/etc/machine-id'),
    textOrEmpty('/sys/class/dmi/id/product_uuid'),
    textOrEmpty('/proc/sys/kernel/random/boot_id'),
    textOrEmpty('/etc/os-release'),
  ]);
  return {
    machineID,
    systemUUID,
    bootID,
    kernelVersion: release(),
    osImage: /^PRETTY_NAME=(["']?)(.*)\1$/m.exec(osRelease)?.[2] ?? type(),
    operatingSystem: GO_NAMES[process.platform] ?? process.platform,
    architecture: GO_NAMES[process.arch] ?? process.arch,
  };
}
