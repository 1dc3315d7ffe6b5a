import { readFile } from 'node:fs/promises';
import { messageOf, PodwrightError, type Security } from '@podwright/contracts';
import type { HostConfig } from 'dockerode';

/** `user`, `user:group`, or empty for the image's own. */
export function userOf({ runAsUser, runAsUsername, runAsGroup }: Security): string {
  const user = runAsUser ?? runAsUsername;
  return runAsGroup === undefined ? String(user ?? '') : `${user ?? 0}:${runAsGroup}`;
}

export function seLinuxOptions({ seLinuxOptions = {} }: Security): string[] {
  return (['user', 'role', 'type', 'level'] as const).flatMap((part) =>
    seLinuxOptions[part] ? [`label=${part}:${seLinuxOptions[part]}`] : [],
  );
}

export async function securityOptions(security: Security): Promise<HostConfig> {
  const { privileged = false, capabilities, appArmorProfile } = security;
  return {
    Privileged: privileged,
    // As on containerd. On cgroup v2 Docker would show even a privileged container only its own cgroup.
    ...(privileged && { CgroupnsMode: 'host' }),
    ReadonlyRootfs: security.readOnlyRootFilesystem,
    CapAdd: capabilities?.add,
    CapDrop: capabilities?.drop,
    GroupAdd: security.supplementalGroups?.map(String),
    ...(!privileged && { MaskedPaths: security.maskedPaths, ReadonlyPaths: security.readonlyPaths }),
    SecurityOpt: [
      ...(security.allowPrivilegeEscalation === false ? ['no-new-privileges'] : []),
      ...(await seccompOptions(security)),
      ...(appArmorProfile?.type === 'Unconfined' ? ['apparmor=unconfined'] : []),
      ...(appArmorProfile?.type === 'Localhost' ? [`apparmor=${appArmorProfile.localhostProfile}`] : []),
      ...seLinuxOptions(security),
    ],
  };
}

async function seccompOptions({ seccompProfile, privileged }: Security): Promise<string[]> {
  // Docker filters system calls unless told not to, and Kubernetes only when told to.
  if (privileged || !seccompProfile || seccompProfile.type === 'Unconfined') return ['seccomp=unconfined'];
  if (seccompProfile.type === 'RuntimeDefault') return [];
  try {
    // The API takes the profile itself, and not its path.
    return [`seccomp=${JSON.stringify(JSON.parse(await readFile(seccompProfile.localhostProfile ?? '', 'utf8')))}`];
  } catch (cause) {
    const why = cause instanceof SyntaxError ? 'it is not JSON' : messageOf(cause);
    throw new PodwrightError(
      'invalid-config',
      `Cannot load the seccomp profile ${seccompProfile.localhostProfile}: ${why}`,
    );
  }
}
