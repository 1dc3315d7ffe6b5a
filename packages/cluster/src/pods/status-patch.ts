import type { PodStatus } from '@podwright/contracts';
import { hasEnded } from '@podwright/pod-model';
import { patchConditions, patchFields, replaceList, unlessEmpty, type Patch } from '../merge-patch';

const REMOVABLE_CONDITIONS = [
  'PodReadyToStartContainers',
  'Initialized',
  'ContainersReady',
  'Ready',
  'PodResizePending',
  'PodResizeInProgress',
];

/**
 * The conditions that only a node writes, once it has the pod. `PodScheduled` is the scheduler's first, so it is never
 * taken away. Nor is `DisruptionTarget`, which the control plane sets too.
 */
export const NODE_CONDITIONS = [...REMOVABLE_CONDITIONS, 'PodScheduled'];

const REMOVABLE_FIELDS = [
  'reason',
  'message',
  'hostIP',
  'podIP',
  'initContainerStatuses',
  'containerStatuses',
  'ephemeralContainerStatuses',
];

/** The least that turns the API server's status into the agent's, and leaves alone what others own. */
export function statusPatch(current: PodStatus = {}, wanted: PodStatus): Patch | undefined {
  const { conditions, podIPs, hostIPs, ...fields } = wanted;
  const settled: PodStatus = {
    // Controllers have acted on a final phase, and the API server refuses a change of class.
    phase: hasEnded(current) ? current.phase : wanted.phase,
    qosClass: current.qosClass ?? wanted.qosClass,
    observedGeneration: Math.max(current.observedGeneration ?? 0, wanted.observedGeneration ?? 0) || undefined,
  };
  return unlessEmpty({
    ...patchFields(current, { ...fields, ...settled }, REMOVABLE_FIELDS),
    conditions: patchConditions(current.conditions, conditions, REMOVABLE_CONDITIONS),
    podIPs: replaceList(current.podIPs, podIPs ?? listOf(wanted.podIP)),
    hostIPs: replaceList(current.hostIPs, hostIPs ?? listOf(wanted.hostIP)),
  });
}

function listOf(ip: string | undefined): { ip: string }[] {
  return ip ? [{ ip }] : [];
}
