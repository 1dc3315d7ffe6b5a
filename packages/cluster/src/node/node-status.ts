import type { Quantity, Timestamp } from '@podwright/contracts';
import { parseQuantity } from '@podwright/pod-model';
import { patchConditions, patchFields, replaceList, unlessEmpty, type Patch } from '../api/merge-patch';
import type { Health } from './health';
import type { NodeCondition, NodeStatus } from './node-object';

/** Each with its reason and message when there is none, and when there is. */
const PRESSURES = [
  {
    kind: 'memory',
    type: 'MemoryPressure',
    without: ['KubeletHasSufficientMemory', 'the node has enough memory'],
    under: ['KubeletHasInsufficientMemory', 'the node is short of memory'],
  },
  {
    kind: 'disk',
    type: 'DiskPressure',
    without: ['KubeletHasNoDiskPressure', 'the node has enough disk space'],
    under: ['KubeletHasDiskPressure', 'the node is short of disk space'],
  },
  {
    kind: 'pid',
    type: 'PIDPressure',
    without: ['KubeletHasSufficientPID', 'the node has enough process IDs'],
    under: ['KubeletHasInsufficientPID', 'the node is short of process IDs'],
  },
] as const;

function conditionsOf({ pressure, problem }: Health): NodeCondition[] {
  const pressures = PRESSURES.map(({ kind, type, without, under }) => {
    const [reason, message] = pressure[kind] ? under : without;
    return { type, status: pressure[kind] ? 'True' : 'False', reason, message };
  });
  const ready = problem
    ? { status: 'False', reason: 'KubeletNotReady', message: problem }
    : { status: 'True', reason: 'KubeletReady', message: 'Podwright is ready to run pods' };
  return [...pressures, { type: 'Ready', ...ready }];
}

export interface StatusInputs {
  described: NodeStatus;
  health: Health;
  current?: NodeStatus;
  now: Timestamp;
  /** Without it the conditions keep their heartbeat times, so that only a real change makes a patch. */
  heartbeat: boolean;
}

export function nodeStatus({ described, health, current, now, heartbeat }: StatusInputs): NodeStatus {
  const conditions = conditionsOf(health).map((condition) => {
    const before = current?.conditions?.find(({ type }) => type === condition.type);
    return {
      ...condition,
      lastHeartbeatTime: heartbeat ? now : before?.lastHeartbeatTime,
      lastTransitionTime: (before?.status === condition.status && before.lastTransitionTime) || now,
    };
  });
  // What a kubelet's device plugins advertised would go on drawing pods that cannot start here.
  const devices = Object.keys(current?.allocatable ?? {}).filter((name) => name.includes('/'));
  return {
    ...described,
    conditions,
    allocatable: { ...Object.fromEntries(devices.map((name) => [name, '0'])), ...described.allocatable },
    nodeInfo: { ...described.nodeInfo, ...(health.runtime && { containerRuntimeVersion: health.runtime }) },
  };
}

export function nodeStatusPatch(current: NodeStatus, wanted: NodeStatus): Patch | undefined {
  return unlessEmpty({
    conditions: patchConditions(current.conditions, wanted.conditions),
    addresses: replaceList(current.addresses, wanted.addresses),
    capacity: patchQuantities(current.capacity, wanted.capacity),
    allocatable: patchQuantities(current.allocatable, wanted.allocatable),
    nodeInfo: patchFields(current.nodeInfo, wanted.nodeInfo ?? {}),
    ...patchFields(current, { daemonEndpoints: wanted.daemonEndpoints }),
  });
}

/** The API server respells quantities, so they are compared by value. */
function patchQuantities(
  current: Record<string, Quantity> = {},
  wanted: Record<string, Quantity> = {},
): Patch | undefined {
  const differs = ([name, amount]: [string, Quantity]): boolean =>
    current[name] === undefined || parseQuantity(current[name]) !== parseQuantity(amount);
  return unlessEmpty(Object.fromEntries(Object.entries(wanted).filter(differs)));
}
