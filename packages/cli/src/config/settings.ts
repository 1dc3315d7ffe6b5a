import { address, boolean, duration, integer, listOf, mapOf, oneOf, path, quantity, taint, text } from './kinds';
import { threshold, type Kind } from './kinds';

export interface Setting<T> {
  kind: Kind<T>;
  /** The kubelet's flag for it, which wins over the file. */
  flag?: string;
  /** As a file would hold it. */
  fallback?: unknown;
  /** Go cannot tell a zero from an absent field, so kubeadm writes zeros for defaults. For a few fields it can. */
  zeroCounts?: boolean;
}

type Rest = Omit<Setting<unknown>, 'kind' | 'fallback'>;

const optional = <T>(kind: Kind<T>, rest: Rest = {}): Setting<T | undefined> => ({ kind, ...rest });
const setting = <T>(kind: Kind<T>, fallback: unknown, rest: Rest = {}): Setting<T> => ({ kind, fallback, ...rest });
const port = integer(0, 65535);

/** The KubeletConfiguration's fields that the agent acts on, with the kubelet's defaults. */
export const SETTINGS = {
  containerRuntimeEndpoint: optional(text, { flag: 'container-runtime-endpoint' }),
  staticPodPath: optional(path, { flag: 'pod-manifest-path' }),
  fileCheckFrequency: setting(duration, '20s', { flag: 'file-check-frequency' }),
  featureGates: setting(mapOf(boolean), {}, { flag: 'feature-gates' }),
  'crashLoopBackOff.maxContainerRestartPeriod': optional(duration),
  'logging.verbosity': setting(integer(0), 0, { flag: 'v' }),
  'logging.format': setting(oneOf('text', 'json'), 'text', { flag: 'logging-format' }),

  registerNode: setting(boolean, true, { flag: 'register-node' }),
  registerWithTaints: setting(listOf(taint), [], { flag: 'register-with-taints' }),
  providerID: optional(text, { flag: 'provider-id' }),
  maxPods: setting(integer(1), 110, { flag: 'max-pods' }),
  systemReserved: setting(mapOf(quantity), {}, { flag: 'system-reserved' }),
  kubeReserved: setting(mapOf(quantity), {}, { flag: 'kube-reserved' }),
  evictionHard: optional(mapOf(threshold, '<'), { flag: 'eviction-hard' }),
  nodeStatusUpdateFrequency: setting(duration, '10s', { flag: 'node-status-update-frequency' }),
  nodeStatusReportFrequency: setting(duration, '5m'),
  nodeLeaseDurationSeconds: setting(integer(1), 40),
  eventRecordQPS: setting(integer(0), 50, { flag: 'event-qps', zeroCounts: true }),
  eventBurst: setting(integer(1), 100, { flag: 'event-burst' }),

  clusterDNS: setting(listOf(address), [], { flag: 'cluster-dns' }),
  clusterDomain: optional(text, { flag: 'cluster-domain' }),
  resolvConf: setting(path, '/etc/resolv.conf', { flag: 'resolv-conf', zeroCounts: true }),
  cgroupsPerQOS: setting(boolean, true, { flag: 'cgroups-per-qos' }),
  cgroupDriver: setting(oneOf('cgroupfs', 'systemd'), 'cgroupfs', { flag: 'cgroup-driver' }),
  cgroupRoot: setting(text, '/', { flag: 'cgroup-root' }),
  enforceNodeAllocatable: setting(listOf(text), ['pods'], { flag: 'enforce-node-allocatable' }),
  podPidsLimit: setting(integer(-1), -1, { flag: 'pod-max-pids' }),
  cpuCFSQuota: setting(boolean, true, { flag: 'cpu-cfs-quota' }),
  cpuCFSQuotaPeriod: setting(duration, '100ms', { flag: 'cpu-cfs-quota-period' }),
  allowedUnsafeSysctls: setting(listOf(text), [], { flag: 'allowed-unsafe-sysctls' }),
  seccompDefault: setting(boolean, false, { flag: 'seccomp-default' }),
  podLogsDir: optional(path),
  containerLogMaxSize: setting(quantity, '10Mi', { flag: 'container-log-max-size' }),
  containerLogMaxFiles: setting(integer(2), 5, { flag: 'container-log-max-files' }),
  containerLogMonitorInterval: setting(duration, '10s'),

  enableServer: setting(boolean, true, { flag: 'enable-server' }),
  address: setting(address, '0.0.0.0', { flag: 'address' }),
  port: setting(port, 10250, { flag: 'port' }),
  healthzBindAddress: setting(address, '127.0.0.1', { flag: 'healthz-bind-address' }),
  healthzPort: setting(port, 10248, { flag: 'healthz-port', zeroCounts: true }),
  tlsCertFile: optional(path, { flag: 'tls-cert-file' }),
  tlsPrivateKeyFile: optional(path, { flag: 'tls-private-key-file' }),
  tlsMinVersion: setting(oneOf('VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'), 'VersionTLS12', {
    flag: 'tls-min-version',
  }),
  enableDebuggingHandlers: setting(boolean, true, { flag: 'enable-debugging-handlers' }),
  streamingConnectionIdleTimeout: setting(duration, '4h', { flag: 'streaming-connection-idle-timeout' }),
  'authentication.x509.clientCAFile': optional(path, { flag: 'client-ca-file' }),
  'authentication.anonymous.enabled': setting(boolean, false, { flag: 'anonymous-auth' }),
  'authentication.webhook.enabled': setting(boolean, true, { flag: 'authentication-token-webhook' }),
  'authentication.webhook.cacheTTL': setting(duration, '2m', { flag: 'authentication-token-webhook-cache-ttl' }),
  'authorization.mode': setting(oneOf('Webhook', 'AlwaysAllow'), 'Webhook', { flag: 'authorization-mode' }),
  'authorization.webhook.cacheAuthorizedTTL': setting(duration, '5m', {
    flag: 'authorization-webhook-cache-authorized-ttl',
  }),
  'authorization.webhook.cacheUnauthorizedTTL': setting(duration, '30s', {
    flag: 'authorization-webhook-cache-unauthorized-ttl',
  }),
};

/** Durations are in milliseconds, and paths are absolute. */
export type Settings = { [Key in keyof typeof SETTINGS]: (typeof SETTINGS)[Key] extends Setting<infer T> ? T : never };

export const FEATURE_GATES = ['ChangeContainerStatusOnKubeletRestart', 'ReduceDefaultCrashLoopBackOffDecay'];

/** The kubelet's other flags. A node's unit file may hold any of them, so they are accepted, and named in a warning. */
export const INERT_FLAGS = `
  bootstrap-kubeconfig cloud-config cloud-provider container-runtime contention-profiling cpu-manager-policy
  cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
  eviction-max-pod-grace-period eviction-minimum-reclaim eviction-pressure-transition-period eviction-soft
  eviction-soft-grace-period exit-on-lock-contention experimental-allocatable-ignore-eviction
  experimental-mounter-path fail-cgroupv1 fail-swap-on hairpin-mode housekeeping-interval http-check-frequency
  image-credential-provider-bin-dir image-credential-provider-config image-gc-high-threshold image-gc-low-threshold
  image-service-endpoint kernel-memcg-notification kube-api-burst kube-api-content-type kube-api-qps
  kube-reserved-cgroup kubelet-cgroups local-storage-capacity-isolation lock-file log-flush-frequency
  make-iptables-util-chains manifest-url manifest-url-header max-open-files maximum-dead-containers
  maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration
  minimum-image-ttl-duration node-status-max-images oom-score-adj pod-cidr pods-per-core protect-kernel-defaults
  qos-reserved read-only-port register-schedulable registry-burst registry-qps reserved-cpus reserved-memory
  rotate-certificates rotate-server-certificates runtime-cgroups runtime-request-timeout serialize-image-pulls
  sync-frequency system-cgroups system-reserved-cgroup tls-cipher-suites topology-manager-policy
  topology-manager-policy-options topology-manager-scope vmodule volume-plugin-dir volume-stats-agg-period
`
  .trim()
  .split(/\s+/);
