import type { FieldPath, PodManifest } from '@podwright/contracts';
import { amountOf, containersOf, isExtendedResource } from '@podwright/pod-model';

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

/** Only their names: each amount takes a pass over all containers, and a pod chooses how many there are of both. */
export function extendedResourcesOf(pod: PodManifest): Set<string> {
  const names = containersOf(pod).flatMap(({ container: { resources } }) =>
    Object.keys(resources?.limits ?? {}).filter(
      (name) => isExtendedResource(name) && amountOf(resources, 'limits', name) > 0,
    ),
  );
  return new Set(names);
}
