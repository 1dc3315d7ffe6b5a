import type { FieldPath, PodManifest } from '@podwright/contracts';
import { amountOf, containersOf, isExtendedResource, podAmountOf } from '@podwright/pod-model';

/** Every entry of an extended resource, whether a device plugin has it or someone has patched it onto the Node. */
export function extendedResourceFields(pod: PodManifest): FieldPath[] {
  return containersOf(pod).flatMap(({ container, path }) =>
    (['limits', 'requests'] as const).flatMap((side) =>
      Object.keys(container.resources?.[side] ?? {})
        .filter(isExtendedResource)
        .map((resource) => [...path, 'resources', side, resource]),
    ),
  );
}

/** By extended resource, the most that the pod needs at any one time. */
export function extendedResourcesOf(pod: PodManifest): Map<string, number> {
  const names = containersOf(pod).flatMap(({ container: { resources } }) =>
    Object.keys(resources?.limits ?? {}).filter(
      (name) => isExtendedResource(name) && amountOf(resources, 'limits', name) > 0,
    ),
  );
  return new Map(names.map((name) => [name, podAmountOf(pod, 'limits', name)]));
}
