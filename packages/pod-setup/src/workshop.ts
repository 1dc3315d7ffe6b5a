import { availableParallelism, totalmem } from 'node:os';
import type { Quantity, SetupContext } from '@podwright/contracts';
import { createLayout, type Layout } from './layout';
import { createMounter, processMayMount, type Mounter } from './machine/mounts';
import { createRunner, type Run } from './machine/shell';
import type { PodSetupOptions } from './options';

/** What every part of the setup works with. */
export interface Workshop extends SetupContext {
  options: PodSetupOptions;
  layout: Layout;
  allocatable: Record<string, Quantity>;
  run: Run;
  /** Absent where the agent may not mount. */
  mounter?: Mounter;
}

export function createWorkshop(context: SetupContext, options: PodSetupOptions): Workshop {
  const run = createRunner();
  return {
    ...context,
    options,
    layout: createLayout(options),
    allocatable: { cpu: availableParallelism(), memory: totalmem(), ...options.allocatable },
    run,
    mounter: (options.canMount ?? processMayMount()) ? createMounter(run) : undefined,
  };
}
