import type { Backoff, Container, Pod } from '@podwright/contracts';
import { containersOf, DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import type { PodPolicies } from '../options';
import type { WorkerState } from '../plan/situation';
import { LEAST_GRACE_MS } from '../plan/stopping';
import { containerRecord, type PodRecord, type Termination } from '../record/record';
import { newContainer } from '../record/restore';

const CRASH_BACKOFF: Backoff = { initialMs: 10_000, maxMs: 300_000 };

/** The part of a worker's state that follows from a new version of its pod. */
export function revise(
  asked: Pod,
  record: PodRecord,
  policies: PodPolicies,
): Pick<WorkerState, 'pod' | 'record' | 'backoff'> {
  const containers = containersOf(asked).map(
    ({ container }) => containerRecord(record, container.name) ?? newContainer(container),
  );
  const revised = { ...record, containers };
  // A resize is refused whole: a restart must not bring it in by the back door.
  const asAdmitted = (container: Container): Container => {
    const resources = containerRecord(revised, container.name)?.resources;
    return resources === container.resources ? container : { ...container, resources };
  };
  const { spec } = asked;
  const pod = {
    ...asked,
    spec: {
      ...spec,
      containers: spec.containers.map(asAdmitted),
      initContainers: spec.initContainers?.map(asAdmitted),
    },
  };
  return { pod, record: revised, backoff: policies.backoff?.(CRASH_BACKOFF, { pod }) ?? CRASH_BACKOFF };
}

/** Begins the pod's termination, or brings its deadline forward. `limitSeconds` caps the pod's own grace period. */
export function terminated(
  { pod, record }: WorkerState,
  age: number,
  { failure, limitSeconds = Infinity }: Pick<Termination, 'failure'> & { limitSeconds?: number },
): Termination {
  const own =
    pod.metadata.deletionGracePeriodSeconds ?? pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  const deadlineAge = age + Math.max(0, Math.min(own, limitSeconds)) * 1000;
  const begun = record.termination;
  if (!begun) return { sinceAge: age, deadlineAge, failure };
  // A new deadline signals again, which so close to the old one would put the SIGKILL off.
  return Math.max(deadlineAge, age + LEAST_GRACE_MS) < begun.deadlineAge && !begun.stopped
    ? { ...begun, deadlineAge }
    : begun;
}
