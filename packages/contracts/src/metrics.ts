import type { Cancel } from './clock';
import { serviceKey } from './services';
import type { MaybeAsync } from './steps';

export interface MetricSample {
  labels?: Record<string, string>;
  value: number;
  /** When it was measured, in milliseconds since the epoch, if not at the scrape. */
  timestamp?: number;
}

export interface MetricFamily {
  name: string;
  help: string;
  type: 'counter' | 'gauge';
  samples: MetricSample[];
}

export interface MetricsRegistry {
  /** Adds series to `/metrics`. It is called at each scrape; if it rejects, the other series are still served. */
  add(collect: () => MaybeAsync<MetricFamily[]>): Cancel;
  /** Prometheus' text format, for a plugin that serves a page of its own. */
  format(families: MetricFamily[]): string;
}

export const METRICS = serviceKey<MetricsRegistry>('metrics');
