import { existsSync } from 'node:fs';
import { PodwrightError } from '@podwright/contracts';
import { feature } from '../feature';
import { boolean, duration, integer, listOf, mapOf, path, port, taint, text } from '../settings/kinds';
import { optional, setting } from '../settings/setting';

/** The server listens on it, and the Node tells the API server so. */
export const PORT = { port: setting(port, 10250, { flag: 'port' }) };

export const cluster = feature({
  name: 'cluster',
  settings: {
    kubeconfig: optional(path, {
      flag: 'kubeconfig',
      flagOnly: true,
      help: 'the cluster to join; without it, static pods run alone',
    }),
    unsafeHostProcesses: setting(boolean, false, { flag: 'unsafe-host-processes', flagOnly: true }),
    nodeLabels: setting(mapOf(text), {}, { flag: 'node-labels', flagOnly: true, help: 'labels for the Node' }),
    registerNode: setting(boolean, true, { flag: 'register-node' }),
    registerWithTaints: setting(listOf(taint), [], {
      flag: 'register-with-taints',
      help: 'taints for the Node, when it is created',
    }),
    providerID: optional(text, { flag: 'provider-id' }),
    nodeStatusUpdateFrequency: setting(duration, '10s', { flag: 'node-status-update-frequency' }),
    nodeStatusReportFrequency: setting(duration, '5m'),
    nodeLeaseDurationSeconds: setting(integer(1), 40),
    eventRecordQPS: setting(integer(0), 50, { flag: 'event-qps', zeroCounts: true }),
    eventBurst: setting(integer(1), 100, { flag: 'event-burst' }),
    ...PORT,
  },
  async create(settings, { machine, configuration }) {
    const { kubeconfig } = settings;
    if (!kubeconfig) return undefined;
    if (configuration.get('runtime') === 'process' && !settings.unsafeHostProcesses) {
      throw new PodwrightError(
        'invalid-argument',
        'With --runtime process, whoever may create a pod in the cluster can run commands on this host as this user. Pass --unsafe-host-processes if you mean that.',
      );
    }
    if (configuration.get('--bootstrap-kubeconfig') && !existsSync(kubeconfig)) {
      throw new PodwrightError(
        'invalid-config',
        `There is no ${kubeconfig}, and Podwright does no TLS bootstrap. Let the kubelet join the node first, or write that file.`,
      );
    }
    return (await import('@podwright/cluster')).joinCluster({
      ...machine,
      kubeconfig,
      labels: settings.nodeLabels,
      taints: settings.registerWithTaints,
      providerId: settings.providerID,
      registerNode: settings.registerNode,
      port: settings.port,
      checkPeriodMs: settings.nodeStatusUpdateFrequency,
      reportPeriodMs: settings.nodeStatusReportFrequency,
      leaseSeconds: settings.nodeLeaseDurationSeconds,
      eventsPerSecond: settings.eventRecordQPS,
      eventBurst: settings.eventBurst,
    });
  },
});
