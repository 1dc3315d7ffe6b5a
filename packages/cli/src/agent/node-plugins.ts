import { join } from 'node:path';
import type { Cluster } from '@podwright/cluster';
import type { Log, Plugin } from '@podwright/contracts';
import { fileCheckpoints, garbageCollection, logRotation, nodeAdmission, osAdmission } from '@podwright/node';
import { readMachine, rootDirLock, takeoverGuard, type Machine } from '@podwright/node';
import { parseQuantity } from '@podwright/pod-model';
import { podSetup, type PodSetupOptions } from '@podwright/pod-setup';
import { volumeKindsOf, type Backend } from '../backends';
import type { Settings } from '../config/settings';
import type { AgentFlags } from '../flags/agent-flags';
import { serverPlugins } from './server-plugins';

interface Parts {
  flags: AgentFlags;
  settings: Settings;
  backend: Backend;
  extraPlugins: Plugin[];
  log: Log;
}

const KUBELET_POD_LOGS = '/var/log/pods';
const KUBELET_CONTAINER_LOGS = '/var/log/containers';

/** What makes an agent a node, in the order that it starts in: the guards before anything that changes the machine. */
export async function nodePlugins(parts: Parts): Promise<Plugin[]> {
  const { flags, settings, backend, extraPlugins, log } = parts;
  const { rootDir } = flags;
  const machine = await readMachine({ ...settings, rootDir });
  const [cluster, statics] = await Promise.all([clusterOf(parts, machine), staticPodsOf(settings)]);
  if (!cluster && !statics && !extraPlugins.some(({ sources }) => sources)) {
    log.warn('No pod can come here: pass --kubeconfig to join a cluster, or --pod-manifest-path for static pods');
  }
  // Garbage collection removes the logs of pods that it does not know, so host processes stay out of the machine's.
  const hasContainers = backend.runtime.capabilities.mounts;
  const podLogsDir = settings.podLogsDir ?? (hasContainers ? KUBELET_POD_LOGS : join(rootDir, 'logs'));

  return [
    rootDirLock({ rootDir }),
    backend,
    takeoverGuard({ rootDir, volumeKinds: volumeKindsOf(extraPlugins) }),
    fileCheckpoints({ directory: join(rootDir, 'podwright', 'checkpoints') }),
    osAdmission(),
    nodeAdmission({ allocatable: machine.allocatable, nodeTraits: cluster?.nodeTraits }),
    podSetup({ ...setupOptions(parts), podLogsDirectory: podLogsDir, allocatable: machine.allocatable }),
    // Before the cluster, so that a port in use stops the agent before the Node says Ready.
    ...(await serverPlugins({ flags, settings, cluster, log })),
    ...[cluster, statics].filter((plugin) => plugin !== undefined),
    garbageCollection({ podLogsDir, containerLogsDir: hasContainers ? KUBELET_CONTAINER_LOGS : undefined }),
    logRotation({ ...logLimits(settings), periodMs: settings.containerLogMonitorInterval }),
  ];
}

export function logLimits(settings: Settings): { maxBytes: number; maxFiles: number } {
  return { maxBytes: parseQuantity(settings.containerLogMaxSize), maxFiles: settings.containerLogMaxFiles };
}

function setupOptions({ flags, settings, backend }: Parts): PodSetupOptions {
  const cgroups = {
    driver: settings.cgroupDriver,
    root: settings.cgroupRoot,
    enforceAllocatable: settings.enforceNodeAllocatable.includes('pods'),
    podPidsLimit: settings.podPidsLimit > 0 ? settings.podPidsLimit : undefined,
  };
  return {
    rootDirectory: flags.rootDir,
    clusterDns: settings.clusterDNS,
    clusterDomain: settings.clusterDomain,
    resolvConf: settings.resolvConf,
    cgroups: settings.cgroupsPerQOS && backend.runtime.capabilities.resourceLimits ? cgroups : undefined,
    cpuQuota: settings.cpuCFSQuota,
    cpuQuotaPeriodMicros: settings.cpuCFSQuotaPeriod * 1000,
    allowedUnsafeSysctls: settings.allowedUnsafeSysctls,
    seccompDefault: settings.seccompDefault,
    announceNotices: true,
  };
}

async function clusterOf({ flags, settings }: Parts, machine: Machine): Promise<Cluster | undefined> {
  if (!flags.kubeconfig) return undefined;
  const { joinCluster } = await import('@podwright/cluster');
  return joinCluster({
    ...machine,
    kubeconfig: flags.kubeconfig,
    labels: flags.nodeLabels,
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
}

async function staticPodsOf({ staticPodPath, fileCheckFrequency }: Settings): Promise<Plugin | undefined> {
  if (!staticPodPath) return undefined;
  const { staticPods } = await import('@podwright/manifests');
  return staticPods({ path: staticPodPath, rescanMs: fileCheckFrequency });
}
