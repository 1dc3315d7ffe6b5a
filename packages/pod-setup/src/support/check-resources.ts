import type { PodManifest, Problem, ResourceRequirements } from '@podwright/contracts';
import { amountOf, containersOf } from '@podwright/pod-model';
import { isSet, type Checker } from './checker';

const NO_CLAIMS = 'resource claims are not supported. Run this pod on a kubelet';

export function checkResources(pod: PodManifest, checker: Checker): void {
  const { spec } = pod;
  if (isSet(spec.resourceClaims)) checker.refuse(['spec', 'resourceClaims'], NO_CLAIMS);
  checkRequirements(spec.resources, ['spec', 'resources'], checker);
  if (isSet(spec.resources?.limits) && checker.capabilities.resourceLimits && !checker.hasPodCgroups) {
    checker.notice(['spec', 'resources', 'limits'], 'pods have no cgroup here, so this limits each container alone');
  }
  for (const { container, path } of containersOf(pod)) {
    checkRequirements(container.resources, [...path, 'resources'], checker);
    if (isSet(container.volumeDevices)) {
      checker.refuse([...path, 'volumeDevices'], 'no plugin provides block devices here');
    }
  }
}

function checkRequirements(resources: ResourceRequirements | undefined, at: Problem['path'], checker: Checker): void {
  if (isSet(resources?.claims)) checker.refuse([...at, 'claims'], NO_CLAIMS);
  for (const name of Object.keys({ ...resources?.limits, ...resources?.requests })) {
    const side = (['limits', 'requests'] as const).find((candidate) => amountOf(resources, candidate, name) > 0);
    if (!side) continue;
    const path = [...at, side, name];
    if (name === 'ephemeral-storage') {
      if (side === 'limits')
        checker.notice(path, 'limits on disk use are enforced only by an agent that evicts for them');
    } else if (name.startsWith('hugepages-')) {
      if (!checker.capabilities.hugePages) checker.refuse(path, 'this runtime cannot limit huge pages. Use containerd');
    } else if (name !== 'cpu' && name !== 'memory') {
      if (!checker.capabilities.extendedResources)
        checker.refuse(path, 'neither a plugin nor the runtime provides this resource');
    } else if (!checker.capabilities.resourceLimits) {
      if (side === 'requests') checker.notice(path, 'this runtime reserves no CPU or memory');
      else checker.refuse(path, 'this runtime cannot enforce limits. Remove the limit, or use a container runtime');
    }
  }
}
