import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, type Eviction, type ObservedPod, type PluginHost, type Pod } from '@podwright/contracts';
import { namesIn } from '@podwright/machine';
import { describePod, FILE_SOURCE } from '@podwright/pod-model';

/** A pod with the name of its source, as in a `PodView`. */
export interface Candidate {
  pod: Pod;
  source?: string;
}

export interface Victim {
  pod: Pod;
  eviction: Eviction;
  /** Why this pod, with the figures. It names no other pod, since that may be another tenant's. */
  explanation: string;
}

export const CRITICAL_PRIORITY = 2_000_000_000;
/** The grace period of a pod that must go now. */
export const IMMEDIATE_GRACE_SECONDS = 1;

export const priorityOf = (pod: Pod): number => pod.spec.priority ?? 0;

export const isCritical = ({ pod, source }: Candidate): boolean =>
  source === FILE_SOURCE || priorityOf(pod) >= CRITICAL_PRIORITY;

/** Resolves once the pod has stopped and its volumes are released. */
export function evict(host: PluginHost, { pod, eviction, explanation }: Victim): Promise<void> {
  const { reason, message } = eviction;
  host.log.warn(`Evicting ${describePod(pod.metadata)}: ${message.trim()}`, { explanation });
  host.recordEvent(pod, { type: 'Warning', reason, message });
  host.recordEvent(pod, { type: 'Normal', reason: 'ChosenForEviction', message: explanation });
  return host.evictPod(pod.metadata.uid, eviction);
}

/**
 * A pod that has ended keeps its writable layers and logs until it is deleted. This frees them, for the pods that
 * `isChosen` picks. It never rejects.
 */
export async function removeDeadContainers(host: PluginHost, isChosen: (uid: string) => boolean): Promise<void> {
  const { runtime, signal } = host;
  const warn = (error: unknown): ObservedPod[] => {
    if (!signal.aborted) host.log.warn(`Cannot remove the containers of a pod that has ended: ${messageOf(error)}`);
    return [];
  };
  for (const { pod, instances } of await runtime.list({ signal }).catch(warn)) {
    for (const { id, state, logFile } of instances) {
      if (state !== 'exited' || !isChosen(pod.uid)) continue;
      await runtime
        .removeContainer(id, signal)
        .then(() => (logFile ? removeLogs(logFile) : undefined))
        .catch(warn);
    }
  }
}

/** With those that were rotated out of it. */
async function removeLogs(logFile: string): Promise<void> {
  const folder = dirname(logFile);
  const names = (await namesIn(folder)).filter((name) => name.startsWith(basename(logFile)));
  await Promise.all(names.map((name) => rm(join(folder, name), { force: true })));
}
