import type { ContainerStatus, PodFacts, PodPhase } from '@podwright/contracts';
import { hasEnded } from '@podwright/pod-model';
import { isOver } from './container-status';

export const isInitialized = ({ pod, initialized }: PodFacts): boolean =>
  initialized >= (pod.spec.initContainers?.length ?? 0);

/** A final phase waits until nothing runs: it tells the scheduler that the pod's resources are free. */
export function phaseOf(facts: PodFacts, regular: ContainerStatus[]): PodPhase {
  const known = facts.pod.status;
  if (known?.phase && hasEnded(known)) return known.phase;
  if (isOver(facts)) {
    return !facts.failure && regular.every(({ state }) => state.terminated?.exitCode === 0) ? 'Succeeded' : 'Failed';
  }
  const yetToRun = regular.some(({ state, lastState }) => state.waiting && !lastState.terminated);
  return yetToRun || !isInitialized(facts) ? 'Pending' : 'Running';
}
