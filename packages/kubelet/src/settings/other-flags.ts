/** The kubelet's flags that no feature declares. A node's unit file may hold any, so each is accepted. */
export const OTHER_FLAGS = `
  cloud-config container-runtime contention-profiling cpu-manager-policy cpu-manager-policy-options
  cpu-manager-reconcile-period exit-on-lock-contention experimental-allocatable-ignore-eviction
  experimental-mounter-path fail-cgroupv1 hairpin-mode housekeeping-interval http-check-frequency
  image-service-endpoint kube-api-burst kube-api-content-type kube-api-qps kube-reserved-cgroup kubelet-cgroups
  lock-file log-flush-frequency manifest-url manifest-url-header max-open-files maximum-dead-containers
  maximum-dead-containers-per-container memory-manager-policy minimum-container-ttl-duration oom-score-adj pod-cidr
  pods-per-core qos-reserved read-only-port register-schedulable registry-burst registry-qps reserved-cpus
  reserved-memory runtime-cgroups runtime-request-timeout sync-frequency system-cgroups system-reserved-cgroup
  tls-cipher-suites topology-manager-policy topology-manager-policy-options topology-manager-scope vmodule
  volume-plugin-dir
`
  .trim()
  .split(/\s+/);
