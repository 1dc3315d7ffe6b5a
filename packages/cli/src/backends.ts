import type { Plugin, Pod, Problem, RunScope, Runtime } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import type { RuntimeFlags, RuntimeName } from './flags/pod-flags';

export interface Backend extends Plugin {
  runtime: Runtime;
  /** What it would refuse that its capabilities do not tell of. */
  unsupported?: (pod: Pod) => Problem[];
}

export interface BackendOptions extends RuntimeFlags {
  scope?: RunScope;
  logRotation?: { maxBytes: number; maxFiles: number };
}

/** Loads that backend and no other. It does not connect yet. */
export async function createBackend(name: RuntimeName, options: BackendOptions = {}): Promise<Backend> {
  const { containerRuntimeEndpoint: endpoint, podInfraContainerImage: pauseImage, scope, logRotation } = options;
  switch (name) {
    case 'cri':
      return (await import('@podwright/runtime-cri')).criRuntime({ endpoint: endpoint || undefined, scope });
    case 'docker':
      return (await import('@podwright/runtime-docker')).dockerRuntime({ pauseImage, scope, logRotation });
    case 'process':
      return { ...(await import('@podwright/runtime-process')).processRuntime(), unsupported: notForHostProcesses };
  }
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

/** A runtime that a `--plugin` supplies takes the place of the default one. */
export function suppliedBackend(plugins: Plugin[], { runtime }: RuntimeFlags): Backend | undefined {
  return runtime ? undefined : plugins.find((plugin): plugin is Backend => plugin.runtime !== undefined);
}

export const volumeKindsOf = (plugins: Plugin[]): string[] =>
  plugins.flatMap(({ volumeKinds = {} }) => Object.keys(volumeKinds));
