import { join } from 'node:path';
import { parseQuantity } from '@podwright/pod-model';
import { feature, type Kubelet } from '../feature';
import { duration, integer, path, quantity } from '../settings/kinds';
import { optional, setting, type Values } from '../settings/setting';

export const POD_LOGS = { podLogsDir: optional(path) };

export const LOG_LIMITS = {
  containerLogMaxSize: setting(quantity, '10Mi', { flag: 'container-log-max-size' }),
  containerLogMaxFiles: setting(integer(2), 5, { flag: 'container-log-max-files' }),
};

const hasContainers = ({ backend }: Kubelet): boolean => backend.runtime.capabilities.mounts === true;

/** Garbage collection removes the logs of pods that it does not know, so host processes stay out of the machine's. */
export function podLogsDirOf({ podLogsDir }: Values<typeof POD_LOGS>, kubelet: Kubelet): string {
  return podLogsDir ?? (hasContainers(kubelet) ? '/var/log/pods' : join(kubelet.rootDir, 'logs'));
}

export function logLimits(settings: Values<typeof LOG_LIMITS>): { maxBytes: number; maxFiles: number } {
  return { maxBytes: parseQuantity(settings.containerLogMaxSize), maxFiles: settings.containerLogMaxFiles };
}

export const garbageCollection = feature({
  name: 'garbage-collection',
  settings: POD_LOGS,
  create: async (settings, kubelet) =>
    (await import('@podwright/node')).garbageCollection({
      podLogsDir: podLogsDirOf(settings, kubelet),
      containerLogsDir: hasContainers(kubelet) ? '/var/log/containers' : undefined,
    }),
});

export const logRotation = feature({
  name: 'log-rotation',
  settings: { ...LOG_LIMITS, containerLogMonitorInterval: setting(duration, '10s') },
  create: async (settings) =>
    (await import('@podwright/node')).logRotation({
      ...logLimits(settings),
      periodMs: settings.containerLogMonitorInterval,
    }),
});
