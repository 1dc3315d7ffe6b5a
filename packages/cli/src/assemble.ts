import type { AgentOptions } from '@podwright/agent';
import type { Plugin } from '@podwright/contracts';
import { controlSocket, socketFolder, type ControlOptions } from '@podwright/control';
import { history, type History } from '@podwright/insight';
import type { Context } from './context';
import type { PodFlags } from './flags/pod-flags';

/** What lets the other subcommands reach this process. */
export function controlPlugins(
  kind: ControlOptions['kind'],
  { env }: Context,
  stack?: ControlOptions['stack'],
): [History, Plugin] {
  const remembered = history();
  const socket = controlSocket({
    kind,
    folder: socketFolder(env),
    history: remembered,
    stack,
    toDirectStreams: async (streams) => (await import('@podwright/server')).toDirectStreams(streams),
  });
  return [remembered, socket];
}

/** The operator's bounds on what a pod may ask for. */
export function limitsOf({ minProbePeriod, minRestartBackoff, probeHosts }: PodFlags): Partial<AgentOptions> {
  return { minProbePeriodMs: minProbePeriod, minRestartBackoffMs: minRestartBackoff, probeHosts };
}
