export interface Family {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  /** Upper bounds, for a histogram. */
  buckets?: readonly number[];
}

export type Labels = Record<string, string>;
export type Series = [labels: Labels, value: number | Histogram];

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
export function formatFamily({ name, type, help }: Family, series: Series[]): string {
  if (series.length === 0) return '';
  const lines = series.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escape(text)}"`);
    return typeof value === 'number' ? sample(name, pairs, value) : formatHistogram(name, pairs, value);
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

function formatHistogram(name: string, pairs: string[], { buckets, counts, sum }: Histogram): string {
  let total = 0;
  const lines = counts.map((count, index) => {
    total += count;
    return sample(`${name}_bucket`, [...pairs, `le="${buckets[index] ?? '+Inf'}"`], total);
  });
  return lines.join('') + sample(`${name}_sum`, pairs, sum) + sample(`${name}_count`, pairs, total);
}

function sample(name: string, pairs: string[], value: number): string {
  return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

function escape(text: string): string {
  return text.replace(/[\\"\n]/g, (character) => (character === '\n' ? '\\n' : `\\${character}`));
}
