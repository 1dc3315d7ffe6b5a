import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { PodwrightError, type Backoff, type NodeIdentity } from '@podwright/contracts';
import { defaultNodeIp } from '@podwright/node';
import { version } from '../../package.json';
import { assemble } from '../assemble';
import { createBackend, suppliedBackend } from '../backends';
import { readConfigFiles } from '../config/read-files';
import { resolveSettings } from '../config/resolve';
import type { Settings } from '../config/settings';
import { EXIT, type Context } from '../context';
import type { AgentFlags } from '../flags/agent-flags';
import { loadPlugins } from '../load-plugins';
import { agentLog } from '../output/agent-log';
import { logLimits, nodePlugins } from './node-plugins';

export async function agent(flags: AgentFlags, context: Context): Promise<number> {
  const { settings, inert } = resolveSettings(await readConfigFiles(flags), flags.kubelet);
  checkFlags(flags);
  const { 'logging.verbosity': verbosity, 'logging.format': format, containerRuntimeEndpoint } = settings;
  const log = agentLog(context.err, { verbosity, format, clock: context.clock });
  if (inert.length > 0) log.warn(`Podwright does not act on these settings: ${inert.join(', ')}`);

  const [extraPlugins, node] = await Promise.all([loadPlugins(flags.plugin), identify(flags)]);
  const backendOptions = { ...flags, containerRuntimeEndpoint, logRotation: logLimits(settings) };
  const backend = suppliedBackend(extraPlugins, flags) ?? (await createBackend(flags.runtime ?? 'cri', backendOptions));
  const running = assemble(
    {
      kind: 'agent',
      flags,
      node,
      log,
      plugins: await nodePlugins({ flags, settings, backend, extraPlugins, log }),
      extraPlugins: extraPlugins.filter((plugin) => plugin !== backend),
      backoff: backoffOf(settings),
      resetReadinessOnRestart: settings.featureGates.ChangeContainerStatusOnKubeletRestart,
    },
    context,
  );

  await running.start();
  // Until now a signal ends the process outright, which an agent must survive at any instant anyway.
  const interrupted = new Promise<NodeJS.Signals>((resolve) => context.onInterrupt(resolve));
  log.info('Started', {
    version,
    node: node.name,
    ip: node.ips.join(),
    runtime: backend.name,
    kubeconfig: flags.kubeconfig,
  });

  const signal = await interrupted;
  const podsStay = backend.runtime.capabilities.outlivesAgent;
  log.info(podsStay ? 'Stopping. Pods keep running' : 'Stopping, with the pods: they cannot outlive it', { signal });
  await running.stop();
  return EXIT.ok;
}

function checkFlags({ runtime, kubeconfig, unsafeHostProcesses, kubelet }: AgentFlags): void {
  if (runtime === 'process' && kubeconfig && !unsafeHostProcesses) {
    throw new PodwrightError(
      'invalid-argument',
      'With --runtime process, whoever may create a pod in the cluster can run commands on this host as this user. Pass --unsafe-host-processes if you mean that.',
    );
  }
  if (kubeconfig && kubelet['bootstrap-kubeconfig'] && !existsSync(kubeconfig)) {
    throw new PodwrightError(
      'invalid-config',
      `There is no ${kubeconfig}, and Podwright does no TLS bootstrap. Let the kubelet join the node first, or write that file.`,
    );
  }
}

async function identify({ hostnameOverride, nodeIp = [] }: AgentFlags): Promise<NodeIdentity> {
  const name = (hostnameOverride || hostname()).trim().toLowerCase();
  if (!/^[a-z\d]([-.a-z\d]{0,251}[a-z\d])?$/.test(name)) {
    const fix = 'Give one of letters, digits, dashes and dots with --hostname-override.';
    throw new PodwrightError('invalid-argument', `${JSON.stringify(name)} cannot be a node's name. ${fix}`);
  }
  // To the kubelet, the unspecified address means "find one".
  const given = nodeIp.filter((ip) => ip !== '0.0.0.0' && ip !== '::');
  return { name, ips: given.length > 0 ? given : [await defaultNodeIp()] };
}

export function backoffOf(settings: Settings): Backoff {
  const reduced = settings.featureGates.ReduceDefaultCrashLoopBackOffDecay;
  const maxMs = settings['crashLoopBackOff.maxContainerRestartPeriod'] ?? (reduced ? 60_000 : 300_000);
  return { initialMs: Math.min(reduced ? 1000 : 10_000, maxMs), maxMs };
}
