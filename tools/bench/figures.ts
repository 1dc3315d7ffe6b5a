/** What one agent measured in one run, by the names that the races in `e2e/bench` print. */
export type Measured = Record<string, number>;
/** `bare` is containerd alone: the calls that any agent must make, with no agent. */
export type Contender = 'kubelet' | 'cri' | 'docker' | 'bare';
export type Run = Partial<Record<Contender, Measured>>;

interface Figure {
  name: string;
  title: string;
  unit: string;
  /** It explains the others, and has no ratio of its own. */
  isContext?: boolean;
}

const FIGURES: Figure[] = [
  { name: 'createToReady', title: 'Pod created → Ready', unit: 'ms' },
  { name: 'crashToReported', title: 'Crash → reported', unit: 'ms' },
  { name: 'crashToRestarted', title: 'Crash → running again', unit: 'ms' },
  { name: 'listeningToReady', title: 'App listens → Ready', unit: 'ms' },
  { name: 'sidecarPodToReady', title: 'Init, sidecar and startup probes → Ready', unit: 'ms' },
  { name: 'deleteToGone', title: 'Deleted → gone', unit: 'ms' },
  { name: 'burstToReady', title: 'A full node at once → all Ready', unit: 'ms' },
  { name: 'burstToGone', title: 'A full node → all gone', unit: 'ms' },
  { name: 'loadedCpu', title: 'CPU of a full, probed node', unit: 'millicores' },
  { name: 'loadedMemory', title: 'Memory at that load', unit: 'MiB' },
  { name: 'idleMemory', title: 'Memory when idle', unit: 'MiB' },
  { name: 'boot', title: 'Start → node Ready', unit: 'ms' },
  { name: 'claimToReady', title: 'Pod with a CSI claim → Ready', unit: 'ms' },
  { name: 'claimToUnstaged', title: 'That pod deleted → unstaged', unit: 'ms' },
  { name: 'deviceToAllocatable', title: 'Device plugin registers → allocatable', unit: 'ms' },
  { name: 'resizeToReported', title: 'Resize → reported', unit: 'ms' },
  { name: 'emptyDirToEvicted', title: 'emptyDir over its limit → evicted', unit: 'ms' },
  { name: 'pressureToEvicted', title: 'Memory pressure → evicted', unit: 'ms' },
  { name: 'scrape', title: "One scrape of a full node's three pages", unit: 'ms' },
  { name: 'scrapedCpu', title: "CPU of a scraped node, with the runtime's", unit: 'millicores' },
  { name: 'scrapedMemory', title: 'Memory of that node', unit: 'MiB' },
  { name: 'probesPerSecond', title: 'Probes sent by a full node', unit: 'a second', isContext: true },
  { name: 'flapped', title: 'Pods flapped by an agent restart', unit: 'at most', isContext: true },
  { name: 'burstToReadyOwn', title: 'While a node fills: the agent', unit: '% of all cores', isContext: true },
  { name: 'burstToReadyIdle', title: 'While a node fills: idle', unit: '% of all cores', isContext: true },
  { name: 'burstToGoneOwn', title: 'While it empties: the agent', unit: '% of all cores', isContext: true },
  { name: 'burstToGoneIdle', title: 'While it empties: idle', unit: '% of all cores', isContext: true },
];

export interface Row extends Figure {
  values: Partial<Record<Contender, number>>;
  /** The median of each run's own ratio. */
  ratios: Partial<Record<Contender, number>>;
}

function median(values: number[]): number | undefined {
  const measured = values.filter(Number.isFinite).sort((a, b) => a - b);
  return measured[(measured.length - 1) >> 1];
}

export function summarize(runs: Run[]): Row[] {
  return FIGURES.filter(({ name }) => runs[0]?.kubelet?.[name] !== undefined).map((figure) => {
    const row: Row = { ...figure, values: {}, ratios: {} };
    for (const who of Object.keys(runs[0] ?? {}) as Contender[]) {
      const values = runs.map((run) => run[who]?.[figure.name] ?? NaN);
      row.values[who] =
        figure.name === 'flapped' ? values.filter(Number.isFinite).sort((a, b) => b - a)[0] : median(values);
      row.ratios[who] = median(values.map((value, index) => value / (runs[index]?.kubelet?.[figure.name] ?? NaN)));
    }
    return row;
  });
}

export const formatRatio = (ratio?: number): string => ratio?.toFixed(ratio < 0.005 ? 3 : 2) ?? '';

const TITLES = { cri: 'Podwright', bare: 'containerd alone', docker: 'On Docker' };

export function toTable(rows: Row[]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const backends = (['cri', 'bare', 'docker'] as const).filter((who) =>
    rows.some(({ values }) => values[who] !== undefined),
  );
  const body = rows.map(({ title, unit, isContext, values, ratios }) => {
    const value = (who: Contender): string => values[who]?.toLocaleString('en') ?? '';
    const ratio = (who: Contender): string => (isContext ? '' : formatRatio(ratios[who]));
    return line([`${title}, ${unit}`, value('kubelet'), ...backends.flatMap((who) => [value(who), ratio(who)])]);
  });
  const head = ['Figure', 'Go kubelet', ...backends.flatMap((who) => [TITLES[who], 'Ratio'])];
  return [line(head), line(head.map((_, index) => (index === 0 ? '---' : '--:'))), ...body].join('\n');
}
