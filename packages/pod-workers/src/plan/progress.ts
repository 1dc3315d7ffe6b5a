import { containersOf, shouldRestart, type PodContainer } from '@podwright/pod-model';
import { runOf, type Run } from '../record/record';
import type { Situation } from './situation';

/** The container's newest instance, if that belongs to the pod's present sandbox. */
export function runInSandbox({ record }: Situation, name: string): Run | undefined {
  const run = runOf(record, name);
  return run && run.sandboxId === record.sandbox?.id ? run : undefined;
}

/** Whether the container has had its turn to start in the present sandbox. */
export function isReached(situation: Situation, name: string): boolean {
  const isStarting = situation.underWay.some(
    ({ action, holdup }) =>
      action.kind === 'start' &&
      action.container === name &&
      action.sandboxId === situation.record.sandbox?.id &&
      !holdup,
  );
  return isStarting || runInSandbox(situation, name) !== undefined;
}

/**
 * How many init containers have let the next container start. A container that was reached proves it for all before
 * it, whether they have since crashed or been collected.
 */
export function initializedCount(situation: Situation): number {
  const { initContainers = [], containers } = situation.pod.spec;
  if (containers.some(({ name }) => isReached(situation, name))) return initContainers.length;
  const last = initContainers.findLastIndex(({ name }) => isReached(situation, name));
  const container = initContainers[last];
  if (!container) return 0;
  const run = runInSandbox(situation, container.name);
  const passed = container.restartPolicy === 'Always' ? run?.state === 'running' && run.started : run?.exit?.code === 0;
  return passed ? last + 1 : last;
}

/** Whether the container has exited for good. */
export function isDone({ pod, record }: Situation, subject: PodContainer): boolean {
  const run = runOf(record, subject.container.name);
  return run?.exit !== undefined && !shouldRestart(pod, subject, run.exit.code, run.stop?.cause);
}

export const inRole = ({ pod }: Situation, role: PodContainer['role']): PodContainer[] =>
  containersOf(pod).filter((subject) => subject.role === role);
