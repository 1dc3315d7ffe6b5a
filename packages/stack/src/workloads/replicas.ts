import type { Pod, PodStatus } from '@podwright/contracts';
import { isConditionTrue } from '@podwright/pod-model';
import type { Workload } from './workload';

/** A pod that a workload has been given. */
export interface Member {
  slot: number;
  pod: Pod;
  status?: PodStatus;
  /** When nothing of it ran any more, on the monotonic clock. */
  finishedAt?: number;
}

export interface Decision {
  /** A Job is `starting` until it has succeeded or failed. */
  state: 'starting' | 'ready' | 'succeeded' | 'failed';
  /** Why a Job failed, as its `Failed` condition would say. */
  failure?: { reason: string; message: string };
  /** The slots that get a new pod. */
  create: number[];
  /** When to decide again if nothing changes, on the monotonic clock. */
  wakeAt?: number;
}

/** A pod that has ended is not replaced: on one machine, what refused it would refuse the next. */
export function decideReplicas({ replicas, statefulSet }: Workload, members: Member[]): Decision {
  const slots = Array.from({ length: replicas }, (_, slot) => members.find((member) => member.slot === slot));
  const isReady = (member?: Member): boolean => isConditionTrue(member?.status, 'Ready');
  const missing = slots.flatMap((member, slot) => (member ? [] : [slot]));
  const create = statefulSet?.ordered ? missing.filter((slot) => slots.slice(0, slot).every(isReady)) : missing;

  const phases = slots.map((member) => member?.status?.phase);
  if (phases.includes('Failed')) return { state: 'failed', create };
  if (phases.every((phase) => phase === 'Succeeded')) return { state: 'succeeded', create };
  return { state: slots.every(isReady) ? 'ready' : 'starting', create };
}
