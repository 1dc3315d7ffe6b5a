import { isDeepStrictEqual } from 'node:util';
import type { Container, ObservedPod, Pod } from '@podwright/contracts';
import { hasEnded, SOURCE_ANNOTATION, withDefaults } from '@podwright/pod-model';

/** A pod without what changes each time its status is written. Of that status, what others decide is kept. */
export function withoutVolatileFields({ metadata, status, ...rest }: Pod): Pod {
  const { resourceVersion, managedFields, ...identity } = metadata as Pod['metadata'] & { managedFields?: unknown };
  const gates = new Set(rest.spec.readinessGates?.map(({ conditionType }) => conditionType));
  const conditions = status?.conditions?.filter(({ type }) => gates.has(type)) ?? [];
  return {
    ...rest,
    metadata: identity,
    status: { ...(conditions.length > 0 && { conditions }), ...(hasEnded(status) && { phase: status?.phase }) },
  };
}

/** Whether `next` differs from `last` in a way that an API server would refuse, so that it is another pod. */
export function needsReplacing(last: Pod, next: Pod): boolean {
  if (last.metadata.deletionTimestamp && !next.metadata.deletionTimestamp) return true;
  return !isDeepStrictEqual(immutableFields(last), immutableFields(next));
}

function immutableFields({ metadata: { name, namespace }, spec }: Pod): unknown {
  const { activeDeadlineSeconds, terminationGracePeriodSeconds, ephemeralContainers, tolerations, ...rest } = spec;
  // The default pull policy follows the image.
  const ofContainer = ({ image, imagePullPolicy, resources, resizePolicy, ...fixed }: Container): unknown => fixed;
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((list) => list?.map(ofContainer));
  // A field that is null or an empty list means the same as one that is absent.
  const omitEmpty = (_: string, value: unknown): unknown =>
    value === null || (Array.isArray(value) && value.length === 0) ? undefined : value;
  return JSON.parse(JSON.stringify({ name, namespace, ...rest, containers, initContainers }, omitEmpty));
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
