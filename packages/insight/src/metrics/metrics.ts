import { METRICS, provide, silentLog } from '@podwright/contracts';
import type { Plugin, PluginHost, Reply, RouteContext } from '@podwright/contracts';
import { followPodMetrics } from './pod-metrics';
import { createProbeMetrics } from './probe-metrics';
import { createProcessMetrics } from './process-metrics';
import { createRegistry } from './registry';
import { createRuntimeMetrics } from './runtime-metrics';

export interface Metrics extends Plugin {
  /**
   * Called with no argument, each gives its Prometheus text at once, which fits the `metrics` option of
   * `kubeletServer`. Series that other plugins collect asynchronously are there only when it is served as a route.
   */
  routes: Record<'/metrics' | '/metrics/probes', () => string>;
}

interface Page {
  (context: RouteContext): Promise<Reply>;
  (): string;
}

const HEADERS = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' };

/** Counts what the agent does, and provides `METRICS`. A pod's series go when the pod does. */
export function metrics(): Metrics {
  let host: PluginHost | undefined;
  let formatPods = (): string => '';
  const probes = createProbeMetrics((uid) => host?.pods.get(uid) !== undefined);
  const runtime = createRuntimeMetrics();
  const own = createProcessMetrics();
  const registry = createRegistry();
  const builtIn = (): string => formatPods() + runtime.format() + own.format();

  return {
    name: 'metrics',
    provides: [provide(METRICS, () => registry.service)],
    start(started) {
      host = started;
      formatPods = followPodMetrics(host);
      own.start(host.signal);
      host.pods.follow({ changed() {}, removed: ({ pod }) => probes.forget(pod.metadata.uid) });
    },
    observe(activity) {
      if (activity.type === 'probe') probes.record(activity);
      else if (activity.type !== 'pull') runtime.record(activity);
    },
    routes: {
      '/metrics': page(
        () => builtIn() + registry.scrapeSync(host?.log ?? silentLog),
        async (context) => builtIn() + (await registry.scrape(context.host)),
      ),
      '/metrics/probes': page(() => probes.format()),
    },
  };
}

function page(now: () => string, served: (context: RouteContext) => string | Promise<string> = now): Page {
  const reply = async (context: RouteContext): Promise<Reply> => ({ headers: HEADERS, body: await served(context) });
  return ((context?: RouteContext) => (context?.host?.clock ? reply(context) : now())) as Page;
}
