import type { PodManifest, Problem } from '@podwright/contracts';

const SAFE = [
  'kernel.shm_rmid_forced',
  'net.ipv4.ip_local_port_range',
  'net.ipv4.ip_local_reserved_ports',
  'net.ipv4.ip_unprivileged_port_start',
  'net.ipv4.ping_group_range',
  'net.ipv4.tcp_fin_timeout',
  'net.ipv4.tcp_keepalive_intvl',
  'net.ipv4.tcp_keepalive_probes',
  'net.ipv4.tcp_keepalive_time',
  'net.ipv4.tcp_rmem',
  'net.ipv4.tcp_syncookies',
  'net.ipv4.tcp_wmem',
];
const OF_IPC_NAMESPACE = /^(?:kernel\.(?:shm|msg|sem$)|fs\.mqueue\.)/;

/** A name may be written with slashes, and then a dot stands for a slash: `net/ipv4/conf/eth0.1/rp_filter`. */
function dotted(name: string): string {
  return /^[^.]*\//.test(name) ? name.replace(/[./]/g, (separator) => (separator === '/' ? '.' : '/')) : name;
}

export function sysctlsOf({ spec }: PodManifest): Record<string, string> {
  return Object.fromEntries((spec.securityContext?.sysctls ?? []).map(({ name, value }) => [dotted(name), value]));
}

export function forbiddenSysctls({ spec }: PodManifest, allowedUnsafe: readonly string[] = []): Problem[] {
  const allowed = [...SAFE, ...allowedUnsafe.map(dotted)];
  const faultOf = (name: string): string | undefined => {
    if (!allowed.some((entry) => (entry.endsWith('*') ? name.startsWith(entry.slice(0, -1)) : name === entry))) {
      return "not allowlisted. Add it to the node's allowedUnsafeSysctls";
    }
    if (name.startsWith('net.')) return spec.hostNetwork ? 'not allowed with host net enabled' : undefined;
    if (OF_IPC_NAMESPACE.test(name)) return spec.hostIPC ? 'not allowed with host ipc enabled' : undefined;
    return 'would apply to the whole node';
  };
  return (spec.securityContext?.sysctls ?? []).flatMap(({ name }, index) => {
    const fault = faultOf(dotted(name));
    const path = ['spec', 'securityContext', 'sysctls', index];
    return fault ? [{ path, message: `forbidden sysctl: ${JSON.stringify(name)} ${fault}` }] : [];
  });
}
