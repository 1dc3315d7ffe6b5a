/** More of the kubelet's flags. A node's unit file may hold any, so each is accepted even if no feature declares it. */
export const OTHER_FLAGS = `
  cloud-config container-runtime contention-profiling cpu-manager-policy
  cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
  eviction-max-pod-grace-period eviction-minimum-reclaim eviction-pressure-transition-period eviction-soft
  eviction-soft-grace-period exit-on-lock-contention experimental-allocatable-ignore-eviction
  experimental-mounter-path fail-cgroupv1 fail-swap-on hairpin-mode housekeeping-interval http-check-frequency
  image-gc-high-threshold image-gc-low-threshold
  image-service-endpoint kernel-memcg-notification kube-api-burst kube-api-content-type kube-api-qps
  kube-reserved-cgroup kubelet-cgroups local-storage-capacity-isolation lock-file log-flush-frequency
  make-iptables-util-chains manifest-url manifest-url-header max-open-files maximum-dead-containers
  maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration
  minimum-image-ttl-duration oom-score-adj pod-cidr pods-per-core protect-kernel-defaults
  qos-reserved read-only-port register-schedulable registry-burst registry-qps reserved-cpus reserved-memory
  runtime-cgroups runtime-request-timeout serialize-image-pulls
  sync-frequency system-cgroups system-reserved-cgroup tls-cipher-suites topology-manager-policy
  topology-manager-policy-options topology-manager-scope vmodule volume-plugin-dir volume-stats-agg-period
`
  .trim()
  .split(/\s+/);
