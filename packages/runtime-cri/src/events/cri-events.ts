import type { ContainerEventResponse } from '../generated/cri';
import { ownerOf } from '../labels';
import type { EventSource } from './source';

/** CRI's own stream, whose events come once the status that they tell of can be read. */
export const followCriEvents: EventSource = ({ client, inventory, scope }, onChange, signal) => {
  function onMessage({ containerId, containerEventType: type, podSandboxStatus }: ContainerEventResponse): void {
    // Nothing is created or started unless the agent asks.
    if (type === 'CONTAINER_CREATED_EVENT' || type === 'CONTAINER_STARTED_EVENT') return;
    const labels = podSandboxStatus?.labels ?? inventory.recall(containerId)?.labels;
    const pod = labels && ownerOf(labels, scope);
    if (pod) onChange(pod.uid);
    else if (!labels && inventory.isSandbox(containerId)) onChange();
  }
  return client.stream('GetContainerEvents', {}, { onMessage, signal });
};
