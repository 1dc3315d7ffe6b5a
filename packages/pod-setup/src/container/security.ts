import { join } from 'node:path';
import {
  PodwrightError,
  type ContainerRequest,
  type Pod,
  type Security,
  type SecurityProfile,
} from '@podwright/contracts';
import { containersOf, describePod } from '@podwright/pod-model';
import { segmentsOf } from '../layout';
import type { SetupDeps } from '../deps';

/** With a container's name after it, the way to name a profile that came before `appArmorProfile`. */
export const APP_ARMOR_ANNOTATION = 'container.apparmor.security.beta.kubernetes.io/';

const MASKED_PATHS = [
  '/proc/acpi',
  '/proc/asound',
  '/proc/interrupts',
  '/proc/kcore',
  '/proc/keys',
  '/proc/latency_stats',
  '/proc/sched_debug',
  '/proc/scsi',
  '/proc/timer_list',
  '/proc/timer_stats',
  '/sys/devices/virtual/powercap',
  '/sys/firmware',
];
const READONLY_PATHS = ['/proc/bus', '/proc/fs', '/proc/irq', '/proc/sys', '/proc/sysrq-trigger'];

export function sandboxSecurity(deps: SetupDeps, pod: Pod): Security {
  const { runAsUser, runAsGroup, seLinuxOptions } = pod.spec.securityContext ?? {};
  return {
    privileged: containersOf(pod).some(({ container }) => container.securityContext?.privileged),
    runAsUser,
    // Runtimes refuse a group with no user.
    runAsGroup: runAsUser === undefined ? undefined : runAsGroup,
    ...groupsOf(deps, pod),
    seLinuxOptions,
    seccompProfile: { type: 'RuntimeDefault' },
  };
}

export function containerSecurity(deps: SetupDeps, request: ContainerRequest): Security {
  const { layout, options } = deps;
  const { pod, container } = request;
  const ofPod = pod.spec.securityContext ?? {};
  const own = container.securityContext ?? {};
  const seccomp = own.seccompProfile ?? ofPod.seccompProfile;
  const unmasked = own.privileged || own.procMount === 'Unmasked';
  return {
    ...userOf(request),
    runAsGroup: own.runAsGroup ?? ofPod.runAsGroup,
    ...groupsOf(deps, pod),
    privileged: own.privileged,
    readOnlyRootFilesystem: own.readOnlyRootFilesystem,
    allowPrivilegeEscalation: own.allowPrivilegeEscalation,
    capabilities: own.capabilities,
    seLinuxOptions: own.seLinuxOptions ?? ofPod.seLinuxOptions,
    appArmorProfile: own.appArmorProfile ?? annotatedAppArmor(request) ?? ofPod.appArmorProfile,
    seccompProfile: seccomp
      ? withAbsolutePath(seccomp, layout.root)
      : { type: options.seccompDefault ? 'RuntimeDefault' : 'Unconfined' },
    maskedPaths: unmasked ? [] : MASKED_PATHS,
    readonlyPaths: unmasked ? [] : READONLY_PATHS,
  };
}

function groupsOf(deps: SetupDeps, pod: Pod): Pick<Security, 'supplementalGroups' | 'strictGroups'> {
  const { fsGroup, supplementalGroups, supplementalGroupsPolicy } = pod.spec.securityContext ?? {};
  const isStrict = supplementalGroupsPolicy === 'Strict' && deps.runtime.capabilities.strictGroups;
  return {
    supplementalGroups: [fsGroup ?? [], supplementalGroups ?? []].flat(),
    ...(isStrict && { strictGroups: true }),
  };
}

function userOf({ pod, container, image }: ContainerRequest): Pick<Security, 'runAsUser' | 'runAsUsername'> {
  const asked = container.securityContext?.runAsUser ?? pod.spec.securityContext?.runAsUser;
  const user = asked ?? (image && (/^\d*$/.test(image.user ?? '') ? Number(image.user ?? 0) : image.user));
  const nonRoot = container.securityContext?.runAsNonRoot ?? pod.spec.securityContext?.runAsNonRoot;
  if (nonRoot && (typeof user !== 'number' || user === 0)) {
    const fault =
      asked === 0
        ? "container's runAsUser breaks non-root policy"
        : user === 0
          ? 'container has runAsNonRoot and image will run as root'
          : `container has runAsNonRoot and image has non-numeric user (${user ?? 'unknown'}), cannot verify user is non-root`;
    const where = `(pod: "${describePod(pod.metadata)}", container: ${container.name})`;
    throw new PodwrightError('permission-denied', `${fault} ${where}. Set runAsUser to a number other than 0`);
  }
  return typeof user === 'string' ? { runAsUsername: user } : { runAsUser: user };
}

function withAbsolutePath(profile: SecurityProfile, root: string): SecurityProfile {
  if (profile.type !== 'Localhost') return profile;
  const segments = segmentsOf(profile.localhostProfile ?? '', 'seccompProfile.localhostProfile');
  return { type: 'Localhost', localhostProfile: join(root, 'seccomp', ...segments) };
}

function annotatedAppArmor({ pod, container }: ContainerRequest): SecurityProfile | undefined {
  const name = pod.metadata.annotations?.[APP_ARMOR_ANNOTATION + container.name];
  if (!name) return undefined;
  if (name === 'unconfined' || name === 'runtime/default') {
    return { type: name === 'unconfined' ? 'Unconfined' : 'RuntimeDefault' };
  }
  return { type: 'Localhost', localhostProfile: name.replace(/^localhost\//, '') };
}
