import { createAgent, type Agent, type AgentOptions } from '@podwright/agent';
import type { Log, Plugin } from '@podwright/contracts';
import { history } from '@podwright/insight';
import { withUserPlugins } from '@podwright/kubelet';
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

/** An agent of the given plugins, with the policies and the control socket that a node has too. */
export function assemble({ kind, flags, plugins, extraPlugins, ...options }: Assembly, context: Context): Agent {
  const policies = readinessPolicies({ sidecars: flags.readinessSidecars, terminating: flags.terminatingReadiness });
  return createAgent({
    ...options,
    ...limitsOf(flags),
    plugins: withUserPlugins([...plugins, policies, ...controlPlugins(kind, context)], extraPlugins),
    clock: context.clock,
  });
}

/** What lets the other subcommands reach this process. */
export function controlPlugins(kind: Assembly['kind'], { env }: Context): Plugin[] {
  const remembered = history();
  return [remembered, controlSocket({ kind, folder: socketFolder(env), history: remembered })];
}

/** The operator's bounds on what a pod may ask for. */
export function limitsOf({ minProbePeriod, minRestartBackoff, probeHosts }: PodFlags): Partial<AgentOptions> {
  return { minProbePeriodMs: minProbePeriod, minRestartBackoffMs: minRestartBackoff, probeHosts };
}
