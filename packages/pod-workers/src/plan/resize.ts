import type { Container } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { containerRecord, type ContainerRecord } from '../state/record';
import { changedResources, staleResources } from '../state/resources';
import { underWayFor, type Action, type PlanInput } from './action';

/** The pod's cgroup grows first and shrinks last, so that it always has room for its containers' limits. */
export function planResize(input: PlanInput): Action[] {
  const { pod, record, done, revision } = input;
  const affected = record.containers.filter(({ actuated }) => actuated);
  if (done.prepared === undefined || (!record.peakLimits && affected.length === 0)) return [];
  if (mustGrowCgroup(input)) return [{ kind: 'resize', step: 'grow-cgroup', revision }];

  const ids = containersOf(pod).flatMap(({ container }) => {
    const own = containerRecord(record, container.name);
    const isDue = own && staleResources(own) && !isStarting(input, own) && !needsRestart(container, own);
    return isDue && own.current && !own.current.stop ? [own.current.id] : [];
  });
  if (ids.length > 0) return [{ kind: 'resize', step: 'update-containers', revision, ids }];

  // An instance that is only created keeps the limits that it was created with until it runs.
  const mayHaveOldLimits = affected.some(
    (own) => staleResources(own) || isStarting(input, own) || own.current?.state === 'created',
  );
  return record.peakLimits && !mayHaveOldLimits ? [{ kind: 'resize', step: 'shrink-cgroup', revision }] : [];
}

/** Whether the container's next instance would get limits that the pod's cgroup has no room for yet. */
export function awaitsCgroup(input: PlanInput, name: string): boolean {
  const own = containerRecord(input.record, name);
  // No resize is planned during termination, when only a sidecar can start.
  return own?.actuated !== undefined && mustGrowCgroup(input) && !input.record.termination && !isStarting(input, own);
}

export function mustRestartToResize(input: PlanInput, container: Container): boolean {
  const own = containerRecord(input.record, container.name);
  return own !== undefined && needsRestart(container, own) && !mustGrowCgroup(input) && !isStarting(input, own);
}

const mustGrowCgroup = ({ record, done }: PlanInput): boolean => record.peakLimits !== undefined && !done.cgroupGrown;

/** What an instance was given is known once its start has finished. */
function isStarting(input: PlanInput, { name }: ContainerRecord): boolean {
  const { action, waiting } = underWayFor(input, name) ?? {};
  return action?.kind === 'start' && !waiting;
}

function needsRestart({ resizePolicy }: Container, own: ContainerRecord): boolean {
  const stale = staleResources(own);
  if (!stale || !resizePolicy) return false;
  const changed = changedResources(stale, own.resources);
  return resizePolicy.some((rule) => rule.restartPolicy === 'RestartContainer' && changed.includes(rule.resourceName));
}
