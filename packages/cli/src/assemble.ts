import { createAgent, type Agent, type AgentOptions } from '@podwright/agent';
import type { Log, Plugin } from '@podwright/contracts';
import { history } from '@podwright/insight';
import { readinessPolicies } from '@podwright/readiness-policies';
import type { Context } from './context';
import { controlSocket } from './control/plugin';
import { socketFolder } from './control/private-folder';
import type { PodFlags } from './flags/pod-flags';

export interface Assembly extends AgentOptions {
  kind: 'run' | 'agent';
  flags: PodFlags;
  log: Log;
  /** The user's. They come last, so that their policies see the built-in verdicts. */
  extraPlugins: Plugin[];
}

/** An agent of the given plugins, and of those that `run` and `agent` have in common. */
export function assemble({ kind, flags, plugins, extraPlugins, ...options }: Assembly, context: Context): Agent {
  const remembered = history();
  return createAgent({
    ...options,
    plugins: [
      ...plugins,
      readinessPolicies({ sidecars: flags.readinessSidecars, terminating: flags.terminatingReadiness }),
      remembered,
      controlSocket({ kind, folder: socketFolder(context.env), history: remembered }),
      ...extraPlugins,
    ],
    clock: context.clock,
    minProbePeriodMs: flags.minProbePeriod,
    minRestartBackoffMs: flags.minRestartBackoff,
    probeHosts: flags.probeHosts,
  });
}
