import type { MetricFamily } from '@podwright/contracts';

export interface Family {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  /** Upper bounds, for a histogram. */
  buckets?: readonly number[];
}

export type Labels = Record<string, string>;
export type Series = [labels: Labels, value: number | Histogram, timestamp?: number];

export interface Histogram {
  readonly buckets: readonly number[];
  /** For each bucket alone, then for what lies above the last. They are summed when read, which is rarer. */
  readonly counts: number[];
  sum: number;
}

export function createHistogram({ buckets = [] }: Family): Histogram {
  return { buckets, counts: new Array<number>(buckets.length + 1).fill(0), sum: 0 };
}

export function observe(histogram: Histogram, value: number): void {
  let index = 0;
  while (index < histogram.buckets.length && value > histogram.buckets[index]!) index++;
  histogram.counts[index]!++;
  histogram.sum += value;
}

/** One family in Prometheus' text format, or nothing if it has no series. */
export function formatFamily({ name, type, help }: Family, series: Series[], pairsOf = formatLabels): string {
  if (series.length === 0) return '';
  const lines = series.map(([labels, value, timestamp]) => {
    const pairs = pairsOf(labels);
    return typeof value === 'number' ? sample(name, pairs, value, timestamp) : formatHistogram(name, pairs, value);
  });
  return `# HELP ${name} ${escape(help, /[\\\n]/g)}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, text]) => `${key}="${escape(text)}"`)
    .join(',');
}

function formatHistogram(name: string, pairs: string, { buckets, counts, sum }: Histogram): string {
  let total = 0;
  const lines = counts.map((count, index) => {
    total += count;
    return sample(`${name}_bucket`, `${pairs && `${pairs},`}le="${buckets[index] ?? '+Inf'}"`, total);
  });
  return lines.join('') + sample(`${name}_sum`, pairs, sum) + sample(`${name}_count`, pairs, total);
}

function sample(name: string, pairs: string, value: number, timestamp?: number): string {
  const labels = pairs && `{${pairs}}`;
  const number = value === Infinity ? '+Inf' : value === -Infinity ? '-Inf' : value;
  return `${name}${labels} ${number}${timestamp === undefined ? '' : ` ${Math.round(timestamp)}`}\n`;
}

function escape(text: string, special: RegExp = /[\\"\n]/g): string {
  return String(text).replace(special, (character) => (character === '\n' ? '\\n' : `\\${character}`));
}

/** Plugins' families. Those of one name are joined, since a scraper refuses a page that declares a name twice. */
export function formatFamilies(families: MetricFamily[]): string {
  const byName = new Map<string, { family: MetricFamily; series: Series[] }>();
  for (const family of families) {
    const joined = byName.get(family.name) ?? { family, series: [] };
    byName.set(family.name, joined);
    for (const { labels = {}, value, timestamp } of family.samples) joined.series.push([labels, value, timestamp]);
  }
  // The families of a page share the labels of each subject, such as a container.
  const formatted = new Map<Labels, string>();
  const pairsOf = (labels: Labels): string =>
    formatted.get(labels) ?? formatted.set(labels, formatLabels(labels)).get(labels)!;
  return [...byName.values()].map(({ family, series }) => formatFamily(family, series, pairsOf)).join('');
}
