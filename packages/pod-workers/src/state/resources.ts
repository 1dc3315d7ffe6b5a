import type { Container, Pod, ResourceRequirements } from '@podwright/contracts';
import { amountOf, containersOf, qosClassOf } from '@podwright/pod-model';
import { containerRecord, isLive, type ContainerRecord, type PodRecord } from './record';

export const RESIZABLE = ['cpu', 'memory'];

/** The names of the resources whose request or limit differs. */
export function changedResources(a: ResourceRequirements = {}, b: ResourceRequirements = {}): string[] {
  if (a === b) return [];
  const differs = (name: string, side: 'requests' | 'limits'): boolean =>
    a[side]?.[name] !== b[side]?.[name] && amountOf(a, side, name) !== amountOf(b, side, name);
  return Object.keys({ ...a.requests, ...a.limits, ...b.requests, ...b.limits }).filter(
    (name) => differs(name, 'requests') || differs(name, 'limits'),
  );
}

/** Whether the pod asks for other resources than the record has allocated to it. */
export const wantsResize = (desired: Pod, record: PodRecord): boolean =>
  containersOf(desired).some(
    ({ container }) =>
      changedResources(container.resources, containerRecord(record, container.name)?.resources).length > 0,
  );

/** What the container's running instance was given, if a resize has yet to reach it. */
export function staleResources({ current, actuated }: ContainerRecord): ResourceRequirements | undefined {
  return current?.state === 'running' && actuated && current.attempt <= actuated.attempt
    ? actuated.resources
    : undefined;
}

function withResources(pod: Pod, resourcesOf: (container: Container) => ResourceRequirements | undefined): Pod {
  const replace = (container: Container): Container => {
    const resources = resourcesOf(container) ?? container.resources;
    return resources === container.resources ? container : { ...container, resources };
  };
  const { containers, initContainers } = pod.spec;
  return {
    ...pod,
    spec: { ...pod.spec, containers: containers.map(replace), initContainers: initContainers?.map(replace) },
  };
}

/** The pod as it runs. A container that restarts must not get resources that the node has refused. */
export const withAllocatedResources = (desired: Pod, record: PodRecord): Pod =>
  withResources(desired, ({ name }) => containerRecord(record, name)?.resources);

/** The pod as its cgroup must hold it: during a resize, large enough for the old limits and the new. */
export function withPeakLimits(pod: Pod, { peakLimits }: PodRecord): Pod {
  if (!peakLimits) return pod;
  // The cgroup's name depends on the QoS class, which must therefore stay the same.
  const isGuaranteed = qosClassOf(pod) === 'Guaranteed';
  return withResources(pod, ({ name, resources }) => {
    const limits = peakLimits[name];
    return limits && { ...resources, limits, ...(isGuaranteed && { requests: { ...resources?.requests, ...limits } }) };
  });
}

/** The record with the resources of `desired` allocated, and with what is needed to bring them into force. */
export function allocate(record: PodRecord, desired: Pod): PodRecord {
  const peakLimits = { ...record.peakLimits };
  const wanted = new Map(containersOf(desired).map(({ container }) => [container.name, container.resources ?? {}]));
  const containers = record.containers.map((container): ContainerRecord => {
    const { name, current, actuated } = container;
    const resources = wanted.get(name) ?? container.resources;
    if (changedResources(resources, container.resources).length === 0) return container;
    peakLimits[name] = higherLimits({ limits: peakLimits[name] ?? container.resources.limits }, resources);
    // With none running, the next instance may already be on its way with the old resources.
    const attempt = current ? current.attempt + (isLive(current) ? 0 : 1) : 0;
    const given = isLive(current) ? staleResources(container) : actuated?.resources;
    return { ...container, resources, actuated: { resources: given ?? container.resources, attempt } };
  });
  return { ...record, containers, peakLimits };
}

/** No limit is the highest. */
function higherLimits(old: ResourceRequirements, next: ResourceRequirements): ResourceRequirements['limits'] {
  const entries = Object.entries(next.limits ?? {}).flatMap(([name, limit]) => {
    const oldLimit = old.limits?.[name];
    if (oldLimit === undefined) return [];
    return [[name, amountOf(old, 'limits', name) > amountOf(next, 'limits', name) ? oldLimit : limit] as const];
  });
  return Object.fromEntries(entries);
}
