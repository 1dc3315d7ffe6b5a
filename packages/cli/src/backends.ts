import type { Plugin, RunScope, Runtime } from '@podwright/contracts';
import type { RuntimeFlags, RuntimeName } from './flags/pod-flags';

export type Backend = Plugin & { runtime: Runtime };

/** Loads that backend and no other. It does not connect yet. */
export async function createBackend(name: RuntimeName, flags: RuntimeFlags, scope?: RunScope): Promise<Backend> {
  switch (name) {
    case 'cri':
      return (await import('@podwright/runtime-cri')).criRuntime({ endpoint: flags.containerRuntimeEndpoint, scope });
    case 'docker':
      return (await import('@podwright/runtime-docker')).dockerRuntime({
        pauseImage: flags.podInfraContainerImage,
        scope,
      });
    case 'process':
      return (await import('@podwright/runtime-process')).processRuntime();
  }
}

/** A runtime that a `--plugin` supplies takes the place of the default one. */
export function suppliedBackend(plugins: Plugin[]): Backend | undefined {
  return plugins.find((plugin): plugin is Backend => plugin.runtime !== undefined);
}

export const volumeKindsOf = (plugins: Plugin[]): string[] =>
  plugins.flatMap(({ volumeKinds = {} }) => Object.keys(volumeKinds));
