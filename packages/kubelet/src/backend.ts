import type { Plugin, Pod, Problem, RunScope, Runtime } from '@podwright/contracts';

export const RUNTIMES = ['cri', 'docker', 'process'] as const;
export type RuntimeName = (typeof RUNTIMES)[number];

export interface Backend extends Plugin {
  runtime: Runtime;
  /** The fields for which it would refuse a container of the pod, beyond what its capabilities say. */
  unsupported?(pod: Pod): Problem[];
  /** Whether its daemon is in a virtual machine, which may see only some of this machine's folders. */
  isInVirtualMachine?(signal: AbortSignal): Promise<boolean>;
}

export interface BackendOptions {
  containerRuntimeEndpoint?: string;
  podInfraContainerImage?: string;
  scope?: RunScope;
  logRotation?: { maxBytes: number; maxFiles: number };
}

/** Loads that backend and no other. It does not connect yet. */
export async function loadBackend(name: RuntimeName, options: BackendOptions = {}): Promise<Backend> {
  const { containerRuntimeEndpoint: endpoint, podInfraContainerImage: pauseImage, scope, logRotation } = options;
  switch (name) {
    case 'cri':
      return (await import('@podwright/runtime-cri')).criRuntime({ endpoint: endpoint || undefined, scope });
    case 'docker':
      return (await import('@podwright/runtime-docker')).dockerRuntime({ pauseImage, scope, logRotation });
    case 'process':
      return (await import('@podwright/runtime-process')).processRuntime();
  }
}

/** A runtime that a user's plugin supplies takes the place of the default one, though not of one asked for by name. */
export function suppliedBackend(plugins: Plugin[], { runtime }: { runtime?: RuntimeName }): Backend | undefined {
  return runtime ? undefined : plugins.find((plugin): plugin is Backend => plugin.runtime !== undefined);
}
