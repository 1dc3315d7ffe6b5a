import { contain, messageOf, withDeadline } from '@podwright/contracts';
import type { MetricFamily, MetricsRegistry, PluginHost } from '@podwright/contracts';
import { FAMILIES } from './families';
import { formatFamilies } from './text-format';

// Half of Prometheus' default scrape timeout.
const COLLECT_TIMEOUT_MS = 5000;
const BUILT_IN = new Set(Object.values(FAMILIES).map(({ name }) => name));

interface Collector {
  collect: Parameters<MetricsRegistry['add']>[0];
  /** The error that was last logged, so that each scrape does not repeat it. */
  lastError?: string;
}

export interface Registry {
  service: MetricsRegistry;
  scrape(host: Pick<PluginHost, 'clock' | 'log'>): Promise<string>;
  /** Leaves out the collectors that do not answer at once. */
  scrapeSync(log: PluginHost['log']): string;
}

/** The series that other plugins add to `/metrics`. */
export function createRegistry(): Registry {
  const collectors = new Set<Collector>();

  function warn(log: PluginHost['log'], collector: Collector, error: unknown): MetricFamily[] {
    const message = messageOf(error);
    if (message !== collector.lastError) log.warn("A plugin's metrics are left out", { error: message });
    collector.lastError = message;
    return [];
  }

  return {
    service: {
      add(collect) {
        const collector = { collect };
        collectors.add(collector);
        return () => void collectors.delete(collector);
      },
      format: formatFamilies,
    },
    async scrape({ clock, log }) {
      const deadline = { clock, ms: COLLECT_TIMEOUT_MS, what: 'Collecting them' };
      const collected = [...collectors].map((collector) =>
        withDeadline(deadline, () => collector.collect())
          .then(checked)
          .catch((error) => warn(log, collector, error)),
      );
      return formatFamilies((await Promise.all(collected)).flat());
    },
    scrapeSync(log) {
      const collected = [...collectors].flatMap((collector) => {
        const collect = (): MetricFamily[] | Promise<unknown> => {
          const families = collector.collect();
          return Array.isArray(families) ? checked(families) : families;
        };
        return (contain(collect, (error) => warn(log, collector, error)) as MetricFamily[] | undefined) ?? [];
      });
      return formatFamilies(collected);
    },
  };
}

/** One bad line would have the scraper drop the whole page. */
function checked(families: MetricFamily[]): MetricFamily[] {
  for (const { name, type, samples } of families) {
    if (!/^[a-z_:][\w:]*$/i.test(name ?? '')) throw new Error(`${JSON.stringify(name)} is not a metric name`);
    if (BUILT_IN.has(name)) throw new Error(`${name} is one of the agent's own metrics`);
    if (type !== 'counter' && type !== 'gauge') throw new Error(`${name} must be a counter or a gauge`);
    for (const { labels = {}, value } of samples) {
      const label = Object.keys(labels).find((key) => !/^[a-z_]\w*$/i.test(key));
      if (label !== undefined) throw new Error(`${name} has ${JSON.stringify(label)}, which is not a label name`);
      if (typeof value !== 'number') throw new Error(`${name} has a value that is not a number`);
    }
  }
  return families;
}
