import type { IdMapping, SandboxConfig, Security, SecurityProfile } from '@podwright/contracts';
import type { Draft } from '@podwright/grpc-wire';
import type * as cri from './generated/cri';

const MODES = { pod: 'POD', container: 'CONTAINER', host: 'NODE' } as const;

/** Zero is root, so CRI wraps an ID to tell it from none. */
const wrapped = (value?: number): cri.Int64Value | undefined => (value === undefined ? undefined : { value });

export const toIdMappings = (mapping?: IdMapping): cri.IDMapping[] => (mapping ? [{ ...mapping, containerId: 0 }] : []);

function namespacesOf({ namespaces, userNamespace }: SandboxConfig, pidTarget?: string): Draft<cri.NamespaceOption> {
  const { network, ipc, pid } = namespaces;
  const ids = toIdMappings(userNamespace);
  return {
    network: MODES[network],
    ipc: MODES[ipc],
    pid: pidTarget ? 'TARGET' : MODES[pid],
    targetId: pidTarget,
    usernsOptions: userNamespace && { mode: 'POD', uids: ids, gids: ids },
  };
}

function profileOf({ type, localhostProfile }: SecurityProfile): Draft<cri.SecurityProfile> {
  return { profileType: type, localhostRef: localhostProfile };
}

function olderAppArmorName({ type, localhostProfile }: SecurityProfile): string {
  return { RuntimeDefault: 'runtime/default', Unconfined: 'unconfined', Localhost: `localhost/${localhostProfile}` }[
    type
  ];
}

export function sandboxSecurity(config: SandboxConfig): Draft<cri.LinuxSandboxSecurityContext> {
  const { runAsUser, runAsGroup, supplementalGroups, strictGroups, privileged, seLinuxOptions } = config.security;
  return {
    namespaceOptions: namespacesOf(config),
    runAsUser: wrapped(runAsUser),
    // Runtimes refuse a group without a user, and the pause process needs neither.
    runAsGroup: runAsUser === undefined ? undefined : wrapped(runAsGroup),
    supplementalGroups,
    supplementalGroupsPolicy: strictGroups ? 'Strict' : undefined,
    privileged,
    selinuxOptions: seLinuxOptions,
    // As on the kubelet, so that a pod's own profile need not allow what the pause process does.
    seccomp: { profileType: 'RuntimeDefault' },
  };
}

export function containerSecurity(
  security: Security,
  { sandbox, pidTarget }: { sandbox: SandboxConfig; pidTarget?: string },
): Draft<cri.LinuxContainerSecurityContext> {
  const { runAsUser, runAsUsername, runAsGroup, capabilities, seccompProfile, appArmorProfile } = security;
  // A group needs a user. If neither the pod nor its image names one, that is root.
  const impliedUser = runAsGroup !== undefined && !runAsUsername ? 0 : undefined;
  return {
    namespaceOptions: namespacesOf(sandbox, pidTarget),
    runAsUser: wrapped(runAsUser ?? impliedUser),
    runAsUsername: runAsUser === undefined ? runAsUsername : undefined,
    runAsGroup: wrapped(runAsGroup),
    supplementalGroups: security.supplementalGroups,
    supplementalGroupsPolicy: security.strictGroups ? 'Strict' : undefined,
    privileged: security.privileged,
    capabilities: capabilities && { addCapabilities: capabilities.add, dropCapabilities: capabilities.drop },
    readonlyRootfs: security.readOnlyRootFilesystem,
    noNewPrivs: security.allowPrivilegeEscalation === false,
    maskedPaths: security.maskedPaths,
    readonlyPaths: security.readonlyPaths,
    selinuxOptions: security.seLinuxOptions,
    seccomp: profileOf(seccompProfile ?? { type: 'Unconfined' }),
    apparmor: appArmorProfile && profileOf(appArmorProfile),
    apparmorProfile: appArmorProfile && olderAppArmorName(appArmorProfile),
  };
}
