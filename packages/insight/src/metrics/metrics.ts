import type { Plugin, PodDirectory } from '@podwright/contracts';
import { FAMILIES } from './families';
import { followPodMetrics } from './pod-metrics';
import { createProbeMetrics } from './probe-metrics';
import { createRuntimeMetrics } from './runtime-metrics';
import { formatFamily } from './text-format';

export interface Metrics extends Plugin {
  /** What makes the Prometheus text for each path. It fits the `metrics` option of `kubeletServer`. */
  routes: Record<'/metrics' | '/metrics/probes', () => string>;
}

/** Counts what the agent does. A pod's series go when the pod does. */
export function metrics(): Metrics {
  let pods: PodDirectory | undefined;
  let formatPods = (): string => '';
  const probes = createProbeMetrics((uid) => pods?.get(uid) !== undefined);
  const runtime = createRuntimeMetrics();

  return {
    name: 'metrics',
    start(host) {
      pods = host.pods;
      formatPods = followPodMetrics(host);
      pods.follow({ changed() {}, removed: ({ pod }) => probes.forget(pod.metadata.uid) });
    },
    observe(activity) {
      if (activity.type === 'probe') probes.record(activity);
      else if (activity.type !== 'pull') runtime.record(activity);
    },
    routes: {
      '/metrics': () => formatPods() + runtime.format() + formatProcess(),
      '/metrics/probes': () => probes.format(),
    },
  };
}

function formatProcess(): string {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    formatFamily(FAMILIES.cpuSeconds, [[{}, (user + system) / 1e6]]),
    formatFamily(FAMILIES.residentBytes, [[{}, rss]]),
    formatFamily(FAMILIES.startTime, [[{}, performance.timeOrigin / 1000]]),
    formatFamily(FAMILIES.heapBytes, [[{}, heapUsed]]),
  ].join('');
}
