import { createAgent } from '@podwright/agent';
import type { Log } from '@podwright/contracts';
import { kubeletOptions, readConfiguration } from '@podwright/kubelet';
import { version } from '../../package.json';
import { controlPlugins, limitsOf } from '../assemble';
import { EXIT, type Context } from '../context';
import type { AgentFlags } from '../flags/agent-flags';
import { loadPlugins } from '../load-plugins';
import { agentLog } from '../output/agent-log';

// npm and sudo pass on a signal that their child has had from the terminal already.
const ECHO_MS = 200;

export async function agent(flags: AgentFlags, context: Context): Promise<number> {
  const { clock } = context;
  const configuration = await readConfiguration({}, flags.kubelet);
  const { 'logging.verbosity': verbosity, 'logging.format': format, kubeconfig } = configuration.values;
  const log = agentLog(context.err, { verbosity, format, clock });
  const options = await kubeletOptions(configuration, {
    plugins: [...controlPlugins('agent', context), ...(await loadPlugins(flags))],
    log,
    actsOn: ['logging.verbosity', 'logging.format'],
  });
  const { node, plugins } = options;
  if (!plugins.some(({ sources }) => sources)) {
    log.warn('No pod can come here: pass --kubeconfig to join a cluster, or --pod-manifest-path for static pods');
  }
  const running = createAgent({ ...options, ...limitsOf(flags), clock });
  const backend = plugins.find(({ runtime }) => runtime)!;

  // Until now a signal ends the process outright, and nothing has started.
  const { first, second } = interrupts(context, log);
  if (await Promise.race([running.start().then(() => true), first.then(() => false)])) {
    log.info('Started', { version, node: node.name, ip: node.ips.join(), runtime: backend.name, kubeconfig });
  }

  const signal = await first;
  const podsStay = backend.runtime!.capabilities.outlivesAgent;
  log.info(podsStay ? 'Stopping. Pods keep running' : 'Stopping, with the pods: they cannot outlive it', { signal });
  return Promise.race([running.stop().then(() => EXIT.ok), second.then(() => EXIT.failed)]);
}

/** The first signal stops the agent. The second does not wait for that, which an agent must survive anyway. */
function interrupts(context: Context, log: Log): Record<'first' | 'second', Promise<NodeJS.Signals>> {
  const resolvers: ((signal: NodeJS.Signals) => void)[] = [];
  const next = (): Promise<NodeJS.Signals> => new Promise((resolve) => resolvers.push(resolve));
  const promises = { first: next(), second: next() };
  let firstAt: number | undefined;
  context.onInterrupt((signal) => {
    const now = context.clock.monotonic();
    if (firstAt !== undefined) {
      if (now - firstAt < ECHO_MS || signal === 'SIGPIPE' || signal === 'SIGHUP') return;
      log.warn('Exiting before the stop has finished', { signal });
    }
    firstAt ??= now;
    resolvers.shift()?.(signal);
  });
  return promises;
}
