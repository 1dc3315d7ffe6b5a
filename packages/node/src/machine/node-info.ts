import { release, type } from 'node:os';
import type { NodeInfo } from '@podwright/contracts';
import { goNameOf } from '@podwright/pod-model';
import { textOrEmpty } from './read-text';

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
    operatingSystem: goNameOf(process.platform),
    architecture: goNameOf(process.arch),
  };
}
