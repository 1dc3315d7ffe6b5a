import { containersOf, hasEnded, shouldRestart, type PodContainer } from '@podwright/pod-model';
import { currentInstance, isLive, isUsable, type InstanceRecord, type Termination } from '../state/record';
import { failureOf } from '../state/restore';
import { underWayFor, type PlanInput } from './action';

/** The container's newest instance, if that belongs to the pod's present sandbox. */
function instanceInSandbox({ record }: PlanInput, name: string): InstanceRecord | undefined {
  const current = currentInstance(record, name);
  return current && current.sandboxId === record.sandbox?.id ? current : undefined;
}

/** Whether the container has had its turn to start in the present sandbox. */
export function isReached(input: PlanInput, name: string): boolean {
  const { action, waiting } = underWayFor(input, name) ?? {};
  const isStarting = action?.kind === 'start' && action.sandboxId === input.record.sandbox?.id && !waiting;
  return isStarting || instanceInSandbox(input, name) !== undefined;
}

/**
 * How many init containers have let the next container start. A container that was reached proves it for all before
 * it, whether they have since crashed or been collected.
 */
export function initializedCount(input: PlanInput): number {
  const { initContainers = [], containers } = input.pod.spec;
  if (containers.some(({ name }) => isReached(input, name))) return initContainers.length;
  const last = initContainers.findLastIndex(({ name }) => isReached(input, name));
  const container = initContainers[last];
  if (!container) return 0;
  const current = instanceInSandbox(input, container.name);
  const passed =
    container.restartPolicy === 'Always' ? current?.state === 'running' && current.started : current?.exit?.code === 0;
  return passed ? last + 1 : last;
}

/** Whether the container has exited for good. */
export function isDone({ pod, record }: PlanInput, subject: PodContainer): boolean {
  const current = currentInstance(record, subject.container.name);
  return current?.exit !== undefined && !shouldRestart(pod, subject, current.exit.code, current.stop?.cause);
}

const inRole = ({ pod }: PlanInput, role: PodContainer['role']): PodContainer[] =>
  containersOf(pod).filter((subject) => subject.role === role);

const DEADLINE_EXCEEDED = {
  reason: 'DeadlineExceeded',
  message: 'Pod was active on the node longer than the specified deadline',
};

export function activeDeadlineAge({ pod }: PlanInput): number {
  return (pod.spec.activeDeadlineSeconds ?? Infinity) * 1000;
}

/** Whether the pod has ended though nobody has deleted it, and with what failure. */
export function endingOf(input: PlanInput): Pick<Termination, 'failure'> | undefined {
  const { pod, record, age } = input;
  if (pod.status && hasEnded(pod.status)) return { failure: failureOf(pod.status) };

  const completed = inRole(input, 'regular').every((subject) => isDone(input, subject));
  const initFailed = inRole(input, 'init').some(
    (subject) => isDone(input, subject) && currentInstance(record, subject.container.name)?.exit?.code !== 0,
  );
  if (completed || initFailed || hasLostOnlySandbox(input)) return {};
  return age >= activeDeadlineAge(input) ? { failure: DEADLINE_EXCEEDED } : undefined;
}

/** A new sandbox would run the init containers again, which a `Never` pod must not do unless a container asks for it. */
function hasLostOnlySandbox(input: PlanInput): boolean {
  const { pod, record } = input;
  if (pod.spec.restartPolicy !== 'Never' || isUsable(record.sandbox)) return false;
  const instances = record.containers.flatMap(({ current }) => current ?? []);
  const asksToRestart = inRole(input, 'regular').some(
    (subject) => currentInstance(record, subject.container.name)?.exit && !isDone(input, subject),
  );
  return instances.length > 0 && !instances.some(isLive) && !asksToRestart;
}
