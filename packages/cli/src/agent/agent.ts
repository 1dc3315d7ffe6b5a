import { createAgent } from '@podwright/agent';
import { kubeletOptions, readConfiguration } from '@podwright/kubelet';
import { version } from '../../package.json';
import { controlPlugins, limitsOf } from '../assemble';
import { EXIT, type Context } from '../context';
import type { AgentFlags } from '../flags/agent-flags';
import { interrupts } from '../interrupts';
import { loadPlugins } from '../load-plugins';
import { agentLog } from '../output/agent-log';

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
  const nextInterrupt = interrupts(context, { ignoreEcho: true });
  const first = nextInterrupt();
  // The second does not wait for the stop, which an agent must survive anyway.
  const second = nextInterrupt((signal) => log.warn('Exiting before the stop has finished', { signal }));
  if (await Promise.race([running.start().then(() => true), first.then(() => false)])) {
    log.info('Started', { version, node: node.name, ip: node.ips.join(), runtime: backend.name, kubeconfig });
  }

  const signal = await first;
  const podsStay = backend.runtime!.capabilities.outlivesAgent;
  log.info(podsStay ? 'Stopping. Pods keep running' : 'Stopping, with the pods: they cannot outlive it', { signal });
  return Promise.race([running.stop().then(() => EXIT.ok), second.then(() => EXIT.failed)]);
}
