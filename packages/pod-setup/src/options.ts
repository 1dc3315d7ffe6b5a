import type { Quantity, RegistryCredentials } from '@podwright/contracts';

/** Pod and QoS cgroups, as the kubelet makes them with `cgroupsPerQOS`. It takes root. */
export interface CgroupOptions {
  /** For a runtime that does not say which it uses. Defaults to `cgroupfs`. */
  driver?: 'cgroupfs' | 'systemd';
  /** The cgroup that `kubepods` goes under. Defaults to `/`. */
  root?: string;
  /** Defaults to `/sys/fs/cgroup`. Whether that is v1 or v2 is found out. */
  mountPoint?: string;
  /** Limits all pods together to the memory in `limits`. Defaults to true. */
  enforceAllocatable?: boolean;
  /** The `cpu`, `memory` and `pid` of all pods together. Defaults to what is allocatable, which leaves eviction no margin. */
  limits?: Record<string, Quantity>;
  /** The most processes that one pod may have. Defaults to no limit. */
  podPidsLimit?: number;
}

export interface PodSetupOptions {
  /** The kubelet's `--root-dir`. Defaults to a private temporary folder, which the next agent does not find. */
  rootDirectory?: string;
  /** The kubelet's is `/var/log/pods`. Defaults to `logs` in the root directory. */
  podLogsDirectory?: string;
  /** Without it, `ClusterFirst` pods get the node's resolvers. */
  clusterDns?: string[];
  clusterDomain?: string;
  /** The file with the node's resolvers, or `''` for none. Defaults to the machine's, without loopback servers. */
  resolvConf?: string;
  /** What pods on the host's network start their hosts file from. Defaults to `/etc/hosts`. */
  hostsFile?: string;
  /** Without it, containers go where the runtime puts them. */
  cgroups?: CgroupOptions;
  /** Whether CPU limits are enforced. Defaults to true. */
  cpuQuota?: boolean;
  /** Defaults to 100,000. */
  cpuQuotaPeriodMicros?: number;
  /** What pods may use of the node, by resource. Defaults to this machine's CPUs and memory. */
  allocatable?: Record<string, Quantity>;
  /** Names, or prefixes that end in `*`. */
  allowedUnsafeSysctls?: string[];
  /** Gives containers that name no seccomp profile the runtime's default, in place of none. */
  seccompDefault?: boolean;
  /**
   * Looks for the node's registry logins wherever the kubelet does: also in the working folder, the home folder and
   * `/`, and in `.dockercfg`. Without it, only the root directory's `config.json` is read.
   */
  searchDockerConfig?: boolean;
  /** Tried after the pod's `imagePullSecrets` and the node's logins. If it rejects, those are still used. */
  fallbackCredentials?: (image: string, signal: AbortSignal) => Promise<RegistryCredentials[]>;
  /** Whether to mount a tmpfs for Secrets and to pin each `subPath`. Defaults to whether this process may mount. */
  canMount?: boolean;
  /** Raises one `FieldNotHonoured` event for a pod that has notices, where nobody has run `checkSupport` on it. */
  announceNotices?: boolean;
}
