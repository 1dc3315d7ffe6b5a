import type { Plugin, RunScope, Runtime } from '@podwright/contracts';
import type { RuntimeFlags, RuntimeName } from './flags/pod-flags';

export type Backend = Plugin & { runtime: Runtime };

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
      return (await import('@podwright/runtime-process')).processRuntime();
  }
}

/** A runtime that a `--plugin` supplies takes the place of the default one. */
export function suppliedBackend(plugins: Plugin[], { runtime }: RuntimeFlags): Backend | undefined {
  return runtime ? undefined : plugins.find((plugin): plugin is Backend => plugin.runtime !== undefined);
}

export const volumeKindsOf = (plugins: Plugin[]): string[] =>
  plugins.flatMap(({ volumeKinds = {} }) => Object.keys(volumeKinds));
