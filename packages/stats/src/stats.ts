import { uptime } from 'node:os';
import {
  METRICS,
  PodwrightError,
  provide,
  STATS,
  VOLUME_STATS,
  type MetricFamily,
  type Plugin,
  type PluginHost,
  type RlimitStats,
  type Route,
  type Stats,
} from '@podwright/contracts';
import { createKernel, type Kernel } from './kernel/kernel';
import { cadvisorFamilies } from './pages/cadvisor';
import { resourceFamilies } from './pages/resource';
import { storageFamilies } from './pages/storage';
import { createSampler, type Sample, type Sampler } from './sampler';
import { waitBriefly } from './sampling';
import { toFileSystems, toMemoryStats, toNodeStats, toPodStats, toTime } from './summary';

export interface StatsOptions {
  /** The folder that holds `pods/`. Defaults to `/var/lib/kubelet`. */
  rootDir?: string;
  /** The cgroup that holds `kubepods`, such as `/`. Leave it out if pods have no cgroups of their own. */
  cgroupRoot?: string;
  /** How long a measurement of volumes, layers and logs is used for. Defaults to a minute. */
  volumeStatsPeriodMs?: number;
}

const OFF = 'Statistics are off: this runtime does not measure its containers.';

function createService(host: PluginHost, kernel: Kernel, sampler: Sampler): Stats {
  const { clock } = host;
  const startTime = toTime(clock.now() - uptime() * 1000);

  function rlimit(): RlimitStats | undefined {
    const tasks = kernel.tasks();
    return tasks && { time: toTime(clock.now()), maxpid: tasks.limit, curproc: tasks.count };
  }

  return {
    async summary(options) {
      const { node, pods } = await sampler.sample(options);
      return {
        node: { nodeName: host.node.name, startTime, ...toNodeStats(node, options), rlimit: rlimit() },
        pods: pods.map((pod) => toPodStats(pod, node, options)),
      };
    },
    memory(options = {}) {
      const { node, pods } = sampler.node.memory();
      const at = clock.now();
      return { node: node && toMemoryStats(node, at, options), pods: pods && toMemoryStats(pods, at, options) };
    },
    rlimit,
    async fileSystems(signal) {
      await waitBriefly(host, [sampler.node.refreshDisks()], signal);
      return toFileSystems(sampler.node.disks());
    },
  };
}

/** Measures the node and its pods when asked: over the kubelet's routes, or by another plugin through `STATS`. */
export function stats(options: StatsOptions = {}): Plugin {
  return statsOn(createKernel(), options);
}

export function statsOn(kernel: Kernel, options: StatsOptions): Plugin {
  const { rootDir = '/var/lib/kubelet', cgroupRoot, volumeStatsPeriodMs: diskPeriodMs = 60_000 } = options;
  let running: { sampler: Sampler; service: Stats } | undefined;

  function started(): NonNullable<typeof running> {
    if (running) return running;
    throw new PodwrightError('unavailable', 'The stats plugin has not started. List STATS in `needs` or `wants`.');
  }

  const ifOn =
    (route: Route): Route =>
    (context) =>
      context.host.runtime.capabilities.stats ? route(context) : { status: 404, body: OFF };

  const page = (familiesOf: (sample: Sample) => MetricFamily[]): Route =>
    ifOn(async ({ host, signal }) => {
      const metrics = host.find(METRICS);
      if (!metrics) return { status: 404, body: 'This page needs the metrics plugin.' };
      const sample = await started().sampler.sample({ onlyCpuAndMemory: true, signal });
      return metrics.format(familiesOf(sample));
    });

  const summary = ifOn(async ({ query, signal }) => {
    const onlyCpuAndMemory = query.get('only_cpu_and_memory') === 'true';
    return { json: await started().service.summary({ onlyCpuAndMemory, signal }) };
  });

  return {
    name: 'stats',
    provides: [provide(STATS, () => started().service)],
    wants: [METRICS, VOLUME_STATS],
    routes: {
      'GET /stats/summary': summary,
      'POST /stats/summary': summary,
      'GET /metrics/resource': page(resourceFamilies),
      'GET /metrics/cadvisor': page((sample) => cadvisorFamilies(sample, kernel)),
    },
    start(host) {
      const sampler = createSampler(host, kernel, { rootDir, cgroupRoot, diskPeriodMs });
      running = { sampler, service: createService(host, kernel, sampler) };
      if (!host.runtime.capabilities.stats) return host.log.info(OFF);
      host.find(METRICS)?.add(async () => storageFamilies((await sampler.sample({ signal: host.signal })).pods));
    },
  };
}
