import { availableParallelism, totalmem } from 'node:os';
import type { FieldPath, PluginHost, PodManifest, Quantity, SetupContext } from '@podwright/contracts';
import { processMayMount } from '@podwright/machine';
import { createLayout, type Layout } from './layout';
import type { PodSetupOptions } from './options';
import { honouredIn } from './support/honoured';

/** What every part of the setup works with. It is the host of the built-in steps. */
export interface SetupDeps extends SetupContext {
  options: PodSetupOptions;
  layout: Layout;
  allocatable: Record<string, Quantity>;
  canMount: boolean;
  /** Only a setup that `podSetup` made has it. */
  recordNodeEvent?: PluginHost['recordNodeEvent'];
  /** Whether a plugin's step looks after this field, so that the setup leaves it alone. */
  isHonoured(pod: PodManifest, path: FieldPath): boolean;
}

export function createSetupDeps(context: SetupContext, options: PodSetupOptions): SetupDeps {
  const honoured = new WeakMap<PodManifest, (path: FieldPath) => boolean>();
  return {
    ...context,
    options,
    layout: createLayout(options),
    allocatable: { cpu: availableParallelism(), memory: totalmem(), ...options.allocatable },
    canMount: options.canMount ?? processMayMount(),
    isHonoured(pod, path) {
      if (!honoured.has(pod)) honoured.set(pod, honouredIn(pod, context.honours?.(pod) ?? []));
      return honoured.get(pod)!(path);
    },
  };
}
