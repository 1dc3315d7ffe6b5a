import type { Pod, Problem } from '@podwright/contracts';
import { loadBackend, type Backend as RuntimePlugin, type BackendOptions, type RuntimeName } from '@podwright/kubelet';
import { containersOf } from '@podwright/pod-model';

export { suppliedBackend, volumeKindsOf, type BackendOptions } from '@podwright/kubelet';

export interface Backend extends RuntimePlugin {
  /** What it would refuse that its capabilities do not tell of. */
  unsupported?: (pod: Pod) => Problem[];
  isInVirtualMachine?(signal: AbortSignal): Promise<boolean>;
}

export async function createBackend(name: RuntimeName, options?: BackendOptions): Promise<Backend> {
  const backend = await loadBackend(name, options);
  if (name !== 'process') return backend;
  return { ...backend, unsupported: notForHostProcesses, ownMembers: [...(backend.ownMembers ?? []), 'unsupported'] };
}

function notForHostProcesses(pod: Pod): Problem[] {
  return containersOf(pod).flatMap(({ container: { command = [], args = [], tty }, path }) => {
    const faults = {
      command: command.length + args.length === 0 && 'this runtime has no images to take a command from. Set one',
      tty: tty && 'this runtime has no terminals. Remove the field',
    };
    return Object.entries(faults).flatMap(([field, message]) => (message ? { path: [...path, field], message } : []));
  });
}
