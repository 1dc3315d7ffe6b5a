import { PodwrightError } from '@podwright/contracts';
import { feature } from '../feature';
import { AGENT } from '../settings/general';
import { boolean, duration, integer, listOf, mapOf, path, port, taint, text } from '../settings/kinds';
import { optional, setting } from '../settings/setting';

/** The server listens on it, and the Node tells the API server so. */
export const PORT = { port: setting(port, 10250, { flag: 'port' }) };

export const KUBECONFIG = {
  kubeconfig: optional(path, {
    flag: 'kubeconfig',
    flagOnly: true,
    help: 'the cluster to join; without it, static pods run alone',
  }),
};

export const cluster = feature({
  name: 'cluster',
  settings: {
    ...KUBECONFIG,
    unsafeHostProcesses: setting(boolean, false, {
      flag: 'unsafe-host-processes',
      flagOnly: true,
      help: "join a cluster on the process runtime: its pods' commands run on this host",
    }),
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
    cloudProvider: optional(text, {
      flag: 'cloud-provider',
      flagOnly: true,
      help: "external leaves the Node's addresses to a cloud's controller",
    }),
    nodeIp: AGENT.nodeIp,
    ...PORT,
  },
  async create(settings, { machine, configuration, log }) {
    const { kubeconfig } = settings;
    if (!kubeconfig) return undefined;
    if (configuration.get('runtime') === 'process' && !settings.unsafeHostProcesses) {
      throw new PodwrightError(
        'invalid-argument',
        'With --runtime process, whoever may create a pod in the cluster can run commands on this host as this user. Pass --unsafe-host-processes if you mean that.',
      );
    }
    if (settings.cloudProvider && settings.cloudProvider !== 'external') {
      log.warn(`--cloud-provider=${settings.cloudProvider} has no effect: only external does`);
    }
    const nodeIps = settings.nodeIp.filter((ip) => ip !== '0.0.0.0' && ip !== '::');
    return (await import('@podwright/cluster')).joinCluster({
      ...machine,
      kubeconfig,
      labels: settings.nodeLabels,
      taints: settings.registerWithTaints,
      providerId: settings.providerID,
      externalCloud: settings.cloudProvider === 'external' ? { nodeIps } : undefined,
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

export const nodeImages = feature({
  name: 'node-images',
  settings: {
    ...KUBECONFIG,
    nodeStatusMaxImages: setting(integer(-1), 50, { flag: 'node-status-max-images', zeroCounts: true }),
  },
  create: async ({ kubeconfig, nodeStatusMaxImages: maxImages }) =>
    kubeconfig ? (await import('@podwright/cluster')).nodeImages({ maxImages }) : undefined,
});

export const runtimeClasses = feature({
  name: 'runtime-classes',
  settings: KUBECONFIG,
  create: async ({ kubeconfig }, { backend }) =>
    kubeconfig && backend.runtime.capabilities.runtimeHandlers
      ? (await import('@podwright/cluster')).runtimeClasses()
      : undefined,
});
