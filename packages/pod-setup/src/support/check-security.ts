import type { PodManifest, PodSecurityContext, Problem, SecurityContext } from '@podwright/contracts';
import { containersOf } from '@podwright/pod-model';
import { APP_ARMOR_ANNOTATION } from '../container/security';
import { forbiddenSysctls } from '../sandbox/sysctls';
import { fieldsSetIn, isSet, type Checker } from './checker';

const NO_ISOLATION = 'this runtime cannot apply security settings. Remove the field, or use a container runtime';
/** These only refine another field, which is checked itself. */
const REFINEMENTS = ['fsGroupChangePolicy', 'seLinuxChangePolicy', 'supplementalGroupsPolicy', 'procMount'];

export function checkSecurity(pod: PodManifest, checker: Checker): void {
  const { spec } = pod;
  const at = ['spec', 'securityContext'];
  if (spec.runtimeClassName) {
    checker.refuse(['spec', 'runtimeClassName'], 'no plugin looks up runtime classes here. Remove the field');
  }
  if (spec.hostUsers === false && !checker.capabilities.userNamespaces) {
    checker.refuse(['spec', 'hostUsers'], 'this runtime has no user namespaces. Use containerd 2');
  }
  if (spec.securityContext?.supplementalGroupsPolicy === 'Strict' && !checker.capabilities.strictGroups) {
    checker.refuse([...at, 'supplementalGroupsPolicy'], 'this runtime supports only Merge');
  }
  if (checker.capabilities.podNetwork) {
    for (const { path, message } of forbiddenSysctls(pod, checker.allowedUnsafeSysctls)) checker.refuse(path, message);
  } else if (isSet(spec.securityContext?.sysctls)) {
    checker.refuse([...at, 'sysctls'], 'this runtime gives pods no kernel settings of their own');
  }

  checkContext(spec.securityContext, at, checker);
  for (const { container, path } of containersOf(pod)) {
    checkContext(container.securityContext, [...path, 'securityContext'], checker);
  }
  if (checker.capabilities.securityContext) return;
  for (const field of ['hostPID', 'hostIPC', 'shareProcessNamespace'] as const) {
    if (spec[field]) checker.refuse(['spec', field], NO_ISOLATION);
  }
  for (const [key, profile] of Object.entries(pod.metadata.annotations ?? {})) {
    const confines = key.startsWith(APP_ARMOR_ANNOTATION) && profile !== 'unconfined';
    if (confines) checker.refuse(['metadata', 'annotations', key], NO_ISOLATION);
  }
}

function checkContext(
  context: (SecurityContext & PodSecurityContext) | undefined,
  at: Problem['path'],
  checker: Checker,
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
    if (field === 'windowsOptions') checker.notice([...at, field], 'these have no meaning on Linux');
    else if (!checker.capabilities.securityContext) checker.refuse([...at, field], NO_ISOLATION);
    else if (field === 'fsGroup' && !checker.canMount) {
      checker.notice([...at, field], "without root, volumes are opened to all of the pod's users, not to this group");
    }
  }
}
