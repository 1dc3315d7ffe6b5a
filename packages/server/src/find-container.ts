import { PodwrightError, type ContainerStatus, type Pod, type PodDirectory, type PodView } from '@podwright/contracts';
import { containersOf, containerStatusesOf, instanceIdOf } from '@podwright/pod-model';

export interface PodName {
  namespace: string;
  name: string;
  uid?: string;
}

/** A pod that is being replaced shares its name with its successor for a while. The one that is not leaving wins. */
export function findPod(pods: PodDirectory, { namespace, name, uid }: PodName): PodView {
  const named = pods.list().filter(({ pod }) => pod.metadata.namespace === namespace && pod.metadata.name === name);
  const candidates = uid ? named.filter(({ pod }) => pod.metadata.uid === uid) : named;
  const found = candidates.find(({ stage }) => stage === 'active') ?? candidates.at(-1);
  if (!found) throw new PodwrightError('not-found', `pod "${name}" does not exist in namespace "${namespace}"`);
  return found;
}

/** Nothing if the pod has the container but no status for it, as when it was rejected. */
export function containerStatus(pod: Pod, name: string): ContainerStatus | undefined {
  if (!containersOf(pod).some(({ container }) => container.name === name)) {
    throw new PodwrightError('not-found', `container "${name}" not found in pod "${pod.metadata.name}"`);
  }
  return containerStatusesOf(pod.status).find((status) => status.name === name);
}

export function runningInstance(pod: Pod, name: string): string {
  const status = containerStatus(pod, name);
  if (status?.state.running && status.containerID) return instanceIdOf(status.containerID);
  const state = status?.state.waiting?.reason ?? status?.state.terminated?.reason ?? 'not created';
  throw new PodwrightError('conflict', `container "${name}" in pod "${pod.metadata.name}" is not running: ${state}`);
}
