import type { Family } from './text-format';

// Names and buckets are the kubelet's wherever it has them, so that its dashboards and alerts carry over.

const gauge = (name: string, help: string): Family => ({ name, type: 'gauge', help });
const counter = (name: string, help: string): Family => ({ name, type: 'counter', help });
const histogram = (name: string, help: string, buckets: number[]): Family => ({
  name,
  type: 'histogram',
  help,
  buckets,
});

export const FAMILIES = {
  probes: counter('prober_probe_total', 'Probe attempts that counted, by result.'),
  probeSeconds: histogram(
    'prober_probe_duration_seconds',
    'How long successful probe attempts took.',
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  ),
  uncountedProbes: counter('podwright_probe_uncounted_total', 'Probe attempts that counted as nothing, by cause.'),

  nodeName: gauge('kubelet_node_name', 'Always 1, with the name of the node.'),
  runningPods: gauge('kubelet_running_pods', 'Pods that have a ready sandbox.'),
  runningContainers: gauge('kubelet_running_containers', 'Containers by the state of their newest instance.'),
  desiredPods: gauge('kubelet_desired_pods', 'Pods that the agent has been given.'),
  activePods: gauge('kubelet_active_pods', 'Pods that have not finished.'),
  startedPods: counter('kubelet_started_pods_total', 'Attempts to make a sandbox.'),
  startedPodErrors: counter('kubelet_started_pods_errors_total', 'Attempts to make a sandbox that failed.'),
  startedContainers: counter('kubelet_started_containers_total', 'Container instances that were started.'),
  podStartSeconds: histogram(
    'kubelet_pod_start_duration_seconds',
    'From first seeing a pod to its running.',
    [0.5, 1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 45, 60, 120, 180, 240, 300, 360, 480, 600, 900, 1200, 1800, 2700, 3600],
  ),
  operations: counter('kubelet_runtime_operations_total', 'Calls to the runtime.'),
  operationErrors: counter('kubelet_runtime_operations_errors_total', 'Calls to the runtime that failed.'),
  operationSeconds: histogram(
    'kubelet_runtime_operations_duration_seconds',
    'How long calls to the runtime took.',
    Array.from({ length: 14 }, (_, step) => 0.005 * 2.5 ** step),
  ),
  stops: counter('podwright_container_stops_total', 'Container instances that the agent stopped, by cause.'),

  cpuSeconds: counter('process_cpu_seconds_total', 'User and system CPU time of the agent.'),
  residentBytes: gauge('process_resident_memory_bytes', 'Resident memory of the agent.'),
  startTime: gauge('process_start_time_seconds', 'When the agent started, in seconds since the epoch.'),
  heapBytes: gauge('nodejs_heap_size_used_bytes', 'JavaScript heap in use.'),
  loopDelaySeconds: histogram(
    'podwright_event_loop_delay_seconds',
    'How late the event loop ran a timer that is due four times a second.',
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  ),
};
