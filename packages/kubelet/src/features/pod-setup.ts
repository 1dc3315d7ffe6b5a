import { feature } from '../feature';
import { address, boolean, duration, integer, listOf, oneOf, path, text } from '../settings/kinds';
import { optional, setting } from '../settings/setting';
import { RESERVED } from './admission';
import { POD_LOGS, podLogsDirOf } from './housekeeping';

export const POD_CGROUPS = {
  cgroupsPerQOS: setting(boolean, true, { flag: 'cgroups-per-qos' }),
  cgroupRoot: setting(text, '/', { flag: 'cgroup-root' }),
};

export const podSetup = feature({
  name: 'pod-setup',
  settings: {
    clusterDNS: setting(listOf(address), [], { flag: 'cluster-dns' }),
    clusterDomain: optional(text, { flag: 'cluster-domain' }),
    resolvConf: setting(path, '/etc/resolv.conf', { flag: 'resolv-conf', zeroCounts: true }),
    ...POD_CGROUPS,
    ...RESERVED,
    cgroupDriver: setting(oneOf('cgroupfs', 'systemd'), 'cgroupfs', { flag: 'cgroup-driver' }),
    enforceNodeAllocatable: setting(listOf(text), ['pods'], {
      flag: 'enforce-node-allocatable',
      unused: (list) => list.flatMap((what) => (/^(pods|none)$/.test(what) ? [] : `enforceNodeAllocatable: ${what}`)),
    }),
    podPidsLimit: setting(integer(-1), -1, { flag: 'pod-max-pids' }),
    cpuCFSQuota: setting(boolean, true, { flag: 'cpu-cfs-quota' }),
    cpuCFSQuotaPeriod: setting(duration, '100ms', { flag: 'cpu-cfs-quota-period' }),
    allowedUnsafeSysctls: setting(listOf(text), [], { flag: 'allowed-unsafe-sysctls' }),
    seccompDefault: setting(boolean, false, { flag: 'seccomp-default' }),
    ...POD_LOGS,
  },
  async create(settings, kubelet) {
    const cgroups = {
      limits: kubelet.machine.podLimits(),
      driver: settings.cgroupDriver,
      root: settings.cgroupRoot,
      enforceAllocatable: settings.enforceNodeAllocatable.includes('pods'),
      podPidsLimit: settings.podPidsLimit > 0 ? settings.podPidsLimit : undefined,
    };
    return (await import('@podwright/pod-setup')).podSetup({
      rootDirectory: kubelet.rootDir,
      podLogsDirectory: podLogsDirOf(settings, kubelet),
      allocatable: kubelet.machine.allocatable,
      clusterDns: settings.clusterDNS,
      clusterDomain: settings.clusterDomain,
      resolvConf: settings.resolvConf,
      cgroups: settings.cgroupsPerQOS && kubelet.backend.runtime.capabilities.resourceLimits ? cgroups : undefined,
      cpuQuota: settings.cpuCFSQuota,
      cpuQuotaPeriodMicros: settings.cpuCFSQuotaPeriod * 1000,
      allowedUnsafeSysctls: settings.allowedUnsafeSysctls,
      seccompDefault: settings.seccompDefault,
      searchDockerConfig: true,
      announceNotices: true,
    });
  },
});
