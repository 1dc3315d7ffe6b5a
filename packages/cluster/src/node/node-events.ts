import type { EventDetails, NodeObject } from '@podwright/contracts';

/** The kubelet's reasons, for a condition that has turned true and for one that has turned false. */
const REASONS: Record<string, [string, string]> = {
  MemoryPressure: ['NodeHasInsufficientMemory', 'NodeHasSufficientMemory'],
  DiskPressure: ['NodeHasDiskPressure', 'NodeHasNoDiskPressure'],
  PIDPressure: ['NodeHasInsufficientPID', 'NodeHasSufficientPID'],
  Ready: ['NodeReady', 'NodeNotReady'],
};

function statusIsNow({ metadata }: NodeObject, reason: string): EventDetails {
  return { type: 'Normal', reason, message: `Node ${metadata.name} status is now: ${reason}` };
}

/** The events for a status that this agent has written. */
export function statusEvents(before: NodeObject | undefined, after: NodeObject): EventDetails[] {
  const events = Object.entries(REASONS).flatMap(([type, [ifTrue, ifFalse]]) => {
    const [was, is] = [before, after].map((node) => node?.status.conditions?.find((it) => it.type === type)?.status);
    return was === is ? [] : [statusIsNow(after, is === 'True' ? ifTrue : ifFalse)];
  });
  const [lastBoot, boot] = [before, after].map((node) => node?.status.nodeInfo?.bootID);
  if (!lastBoot || !boot || lastBoot === boot) return events;
  const message = `Node ${after.metadata.name} has been rebooted, boot id: ${boot}`;
  return [{ type: 'Warning', reason: 'Rebooted', message }, ...events];
}

/** The event for a Node that has just been cordoned or uncordoned. */
export function cordonEvent(node: NodeObject): EventDetails {
  return statusIsNow(node, node.spec.unschedulable ? 'NodeNotSchedulable' : 'NodeSchedulable');
}
