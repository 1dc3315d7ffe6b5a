import type { FieldPath, PodManifest, SecurityContext } from '@podwright/contracts';
import { closestName, containersOf } from '@podwright/pod-model';
import { APP_ARMOR_ANNOTATION } from '../container/security';
import type { Checker } from './checker';

const CAPABILITIES = `
  ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE DAC_READ_SEARCH
  FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE
  NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE
  SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM`
  .trim()
  .split(/\s+/);
const SECCOMP_ANNOTATION = /^(container\.)?seccomp\.security\.alpha\.kubernetes\.io\//;
/** Beyond these, a list is not worth a search for each name that was meant. */
const MAX_NAMES_CHECKED = 100;

/** Security settings that the API accepts, and that a runtime then ignores, or that containerd and Docker read differently. */
export function checkSpelling(pod: PodManifest, checker: Checker): void {
  if (!checker.capabilities.securityContext) return;
  const containers = containersOf(pod);
  for (const { container, path } of containers) {
    checkCapabilities(container.securityContext ?? {}, [...path, 'securityContext', 'capabilities'], checker);
  }
  const names = new Set(containers.map(({ container }) => container.name));
  for (const key of Object.keys(pod.metadata.annotations ?? {})) {
    const at = ['metadata', 'annotations', key];
    if (SECCOMP_ANNOTATION.test(key))
      checker.warn(at, 'this annotation no longer has any effect. Set securityContext.seccompProfile');
    if (key.startsWith(APP_ARMOR_ANNOTATION) && !names.has(key.slice(APP_ARMOR_ANNOTATION.length))) {
      checker.warn(at, 'the pod has no container of this name, so the profile confines nothing');
    }
  }
}

function checkCapabilities({ capabilities, privileged }: SecurityContext, at: FieldPath, checker: Checker): void {
  const [add = [], drop = []] = [capabilities?.add, capabilities?.drop].map((names) =>
    names?.slice(0, MAX_NAMES_CHECKED),
  );
  for (const [list, names] of Object.entries({ add, drop })) {
    names.forEach((written, index) => {
      const name = written.toUpperCase();
      if (CAPABILITIES.includes(name)) return;
      const bare = name.replace(/^CAP_/, '');
      const meant = CAPABILITIES.includes(bare) ? bare : closestName(bare, CAPABILITIES);
      const fault =
        meant === bare && bare !== 'ALL'
          ? `containerd ignores ${written}, though Docker applies it. Write ${bare}`
          : `${JSON.stringify(written)} is no capability: containerd ignores it, and Docker refuses it${meant ? `. Did you mean ${meant}?` : ''}`;
      checker.warn([...at, list, index], fault);
    });
  }
  const dropped = new Set(drop.map((name) => name.toUpperCase()));
  const both = add.find((name) => dropped.has(name.toUpperCase()));
  if (privileged && drop.length > 0) checker.warn([...at, 'drop'], 'a privileged container keeps every capability');
  else if (both) checker.warn(at, `${both} is both added and dropped: containerd drops it, and Docker adds it`);
}
