/** What one agent measured in one run, by the names that `e2e/bench/race.ts` prints. */
export type Measured = Record<string, number>;
export type Contender = 'kubelet' | 'cri' | 'docker';
export type Run = Partial<Record<Contender, Measured>>;

interface Figure {
  name: string;
  title: string;
  unit: string;
  /** Podwright's figure over the kubelet's. */
  target?: number;
}

const FIGURES: Figure[] = [
  { name: 'createToReady', title: 'Pod created → Ready', unit: 'ms', target: 0.33 },
  { name: 'crashToReported', title: 'Crash → reported', unit: 'ms', target: 0.2 },
  { name: 'crashToRestarted', title: 'Crash → running again', unit: 'ms', target: 0.4 },
  { name: 'listeningToReady', title: 'App listens → Ready', unit: 'ms', target: 0.5 },
  { name: 'sidecarPodToReady', title: 'Init, sidecar and startup probes → Ready', unit: 'ms', target: 0.1 },
  { name: 'deleteToGone', title: 'Deleted → gone', unit: 'ms', target: 0.35 },
  { name: 'burstToReady', title: 'A full node at once → all Ready', unit: 'ms', target: 0.75 },
  { name: 'burstToGone', title: 'A full node → all gone', unit: 'ms', target: 0.65 },
  { name: 'loadedCpu', title: 'CPU of a full, probed node', unit: 'millicores', target: 0.7 },
  { name: 'loadedMemory', title: 'Memory at that load', unit: 'MiB', target: 1 },
  { name: 'idleMemory', title: 'Memory when idle', unit: 'MiB', target: 1.25 },
  { name: 'boot', title: 'Start → node Ready', unit: 'ms', target: 1.5 },
  { name: 'probesPerSecond', title: 'Probes sent at that load', unit: 'a second' },
  { name: 'flapped', title: 'Pods flapped by an agent restart', unit: 'at most' },
  { name: 'burstToReadyOwn', title: 'While a node fills: the agent', unit: '% of all cores' },
  { name: 'burstToReadyIdle', title: 'While a node fills: idle', unit: '% of all cores' },
  { name: 'burstToGoneOwn', title: 'While it empties: the agent', unit: '% of all cores' },
  { name: 'burstToGoneIdle', title: 'While it empties: idle', unit: '% of all cores' },
];

export interface Row extends Figure {
  values: Partial<Record<Contender, number>>;
  /** The median of each run's own ratio. */
  ratios: Partial<Record<Contender, number>>;
}

function median(values: number[]): number | undefined {
  return values.filter(Number.isFinite).sort((a, b) => a - b)[(values.length - 1) >> 1];
}

export function summarize(runs: Run[]): Row[] {
  return FIGURES.filter(({ name }) => runs[0]?.kubelet?.[name] !== undefined).map((figure) => {
    const row: Row = { ...figure, values: {}, ratios: {} };
    for (const who of Object.keys(runs[0] ?? {}) as Contender[]) {
      const values = runs.map((run) => run[who]?.[figure.name] ?? NaN);
      row.values[who] = figure.name === 'flapped' ? Math.max(...values) : median(values);
      row.ratios[who] = median(values.map((value, index) => value / (runs[index]?.kubelet?.[figure.name] ?? NaN)));
    }
    return row;
  });
}

export function toTable(rows: Row[]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const body = rows.map(({ title, unit, target, values, ratios }) => {
    const value = (who: Contender): string => values[who]?.toLocaleString('en') ?? '';
    const ratio = (who: Contender): string => (target && ratios[who]?.toFixed(2)) || '';
    const verdict = target ? `${target} ${(ratios.cri ?? Infinity) <= target ? 'met' : '**missed**'}` : '';
    return line([
      `${title}, ${unit}`,
      value('kubelet'),
      value('cri'),
      ratio('cri'),
      verdict,
      value('docker'),
      ratio('docker'),
    ]);
  });
  const head = ['Figure', 'Go kubelet', 'Podwright', 'Ratio', 'Target', 'On Docker', 'Ratio'];
  return [line(head), line(head.map((_, index) => (index === 0 ? '---' : '--:'))), ...body].join('\n');
}
