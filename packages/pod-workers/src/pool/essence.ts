import type { ObservedPod, Pod } from '@podwright/contracts';
import { hasEnded, withDefaults } from '@podwright/pod-model';
import { SOURCE_ANNOTATION } from '../act/context';

/** A pod without what changes each time its status is written. Of that status, what others decide is kept. */
export function essenceOf({ metadata, status, ...rest }: Pod): Pod {
  const { resourceVersion, managedFields, ...identity } = metadata as Pod['metadata'] & { managedFields?: unknown };
  const gates = new Set(rest.spec.readinessGates?.map(({ conditionType }) => conditionType));
  const conditions = status?.conditions?.filter(({ type }) => gates.has(type)) ?? [];
  return {
    ...rest,
    metadata: identity,
    status: { ...(conditions.length > 0 && { conditions }), ...(hasEnded(status) && { phase: status?.phase }) },
  };
}

/** As much of a pod as the runtime can tell, which is enough to stop it. */
export function podFromRuntime({ pod, sandboxes, instances }: ObservedPod): { pod: Pod; source?: string } {
  const containers = [...new Set(instances.map(({ name }) => name))].map((name) => ({ name }));
  const terminationGracePeriodSeconds = instances.find(
    (instance) => instance.gracePeriodSeconds !== undefined,
  )?.gracePeriodSeconds;
  return {
    pod: withDefaults({ metadata: pod, spec: { containers, terminationGracePeriodSeconds } }),
    source: sandboxes.map(({ annotations }) => annotations[SOURCE_ANNOTATION]).find(Boolean),
  };
}
