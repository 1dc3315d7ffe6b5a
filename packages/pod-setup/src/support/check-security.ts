import type { PodManifest, PodSecurityContext, Problem, SecurityContext } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { APP_ARMOR_ANNOTATION } from '../container/security';
import { forbiddenSysctls } from '../sandbox/sysctls';
import { fieldsSetIn, isSet, type Findings } from './findings';

const NO_ISOLATION = 'this runtime cannot apply security settings. Remove the field, or use a container runtime';
/** These only refine another field, which is checked itself. */
const REFINEMENTS = ['fsGroupChangePolicy', 'seLinuxChangePolicy', 'supplementalGroupsPolicy', 'procMount'];

export function checkSecurity(pod: PodManifest, findings: Findings): void {
  const { spec } = pod;
  const at = ['spec', 'securityContext'];
  if (spec.runtimeClassName) {
    findings.refuse(['spec', 'runtimeClassName'], 'runtime classes are not supported. Run this pod on a kubelet');
  }
  if (spec.hostUsers === false) {
    findings.refuse(['spec', 'hostUsers'], 'user namespaces are not supported. Run this pod on a kubelet');
  }
  if (spec.securityContext?.supplementalGroupsPolicy === 'Strict') {
    findings.refuse([...at, 'supplementalGroupsPolicy'], 'only Merge is supported');
  }
  if (findings.capabilities.podNetwork) {
    for (const { path, message } of forbiddenSysctls(pod, findings.allowedUnsafeSysctls))
      findings.refuse(path, message);
  } else if (isSet(spec.securityContext?.sysctls)) {
    findings.refuse([...at, 'sysctls'], 'this runtime gives pods no kernel settings of their own');
  }

  checkContext(spec.securityContext, at, findings);
  for (const { container, path } of containersOf(pod)) {
    checkContext(container.securityContext, [...path, 'securityContext'], findings);
  }
  if (findings.capabilities.securityContext) return;
  for (const field of ['hostPID', 'hostIPC', 'shareProcessNamespace'] as const) {
    if (spec[field]) findings.refuse(['spec', field], NO_ISOLATION);
  }
  for (const [key, profile] of Object.entries(pod.metadata.annotations ?? {})) {
    const confines = key.startsWith(APP_ARMOR_ANNOTATION) && profile !== 'unconfined';
    if (confines) findings.refuse(['metadata', 'annotations', key], NO_ISOLATION);
  }
}

function checkContext(
  context: (SecurityContext & PodSecurityContext) | undefined,
  at: Problem['path'],
  findings: Findings,
): void {
  const { sysctls, allowPrivilegeEscalation, seccompProfile, appArmorProfile, ...rest } = context ?? {};
  const demands = {
    ...rest,
    // For these three it is the other value that asks for nothing.
    allowPrivilegeEscalation: allowPrivilegeEscalation === false,
    seccompProfile: seccompProfile && seccompProfile.type !== 'Unconfined',
    appArmorProfile: appArmorProfile && appArmorProfile.type !== 'Unconfined',
  };
  for (const field of fieldsSetIn(demands).filter((name) => !REFINEMENTS.includes(name))) {
    if (field === 'windowsOptions') findings.notice([...at, field], 'these have no meaning on Linux');
    else if (!findings.capabilities.securityContext) findings.refuse([...at, field], NO_ISOLATION);
    else if (field === 'fsGroup' && !findings.canMount) {
      findings.notice([...at, field], "without root, volumes are opened to all of the pod's users, not to this group");
    }
  }
}
