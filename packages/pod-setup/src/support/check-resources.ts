import type { PodManifest, Problem, ResourceRequirements } from '@podwright/contracts';
import { amountOf, containersOf } from '@podwright/pod-model';
import { isSet, type Findings } from './findings';

const NO_CLAIMS = 'resource claims are not supported. Run this pod on a kubelet';

export function checkResources(pod: PodManifest, findings: Findings): void {
  const { spec } = pod;
  if (isSet(spec.resourceClaims)) findings.refuse(['spec', 'resourceClaims'], NO_CLAIMS);
  checkRequirements(spec.resources, ['spec', 'resources'], findings);
  if (isSet(spec.resources?.limits) && findings.capabilities.resourceLimits && !findings.hasPodCgroups) {
    findings.notice(['spec', 'resources', 'limits'], 'pods have no cgroup here, so this limits each container alone');
  }
  for (const { container, path } of containersOf(pod)) {
    checkRequirements(container.resources, [...path, 'resources'], findings);
    if (isSet(container.volumeDevices)) {
      findings.refuse([...path, 'volumeDevices'], 'block devices are not supported. Run this pod on a kubelet');
    }
  }
}

function checkRequirements(resources: ResourceRequirements | undefined, at: Problem['path'], findings: Findings): void {
  if (isSet(resources?.claims)) findings.refuse([...at, 'claims'], NO_CLAIMS);
  for (const name of Object.keys({ ...resources?.limits, ...resources?.requests })) {
    const side = (['limits', 'requests'] as const).find((candidate) => amountOf(resources, candidate, name) > 0);
    if (!side) continue;
    const path = [...at, side, name];
    if (name === 'ephemeral-storage') {
      if (side === 'limits') findings.notice(path, 'pods are not evicted, so limits on disk use are not enforced');
    } else if (name !== 'cpu' && name !== 'memory') {
      findings.refuse(path, 'devices, huge pages and extended resources are not supported. Run this pod on a kubelet');
    } else if (!findings.capabilities.resourceLimits) {
      if (side === 'requests') findings.notice(path, 'this runtime reserves no CPU or memory');
      else findings.refuse(path, 'this runtime cannot enforce limits. Remove the limit, or use a container runtime');
    }
  }
}
