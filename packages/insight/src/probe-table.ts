import type { Activity, ProbeKind } from '@podwright/contracts';

export type ProbeActivity = Extract<Activity, { type: 'probe' }>;

export interface ProbeRow {
  container?: string;
  kind: ProbeKind;
}

/** A pod has a handful of probes, so a scan finds one sooner than a key could be built, and allocates nothing. */
export function findRow<Row extends ProbeRow>(rows: Row[], { container, kind }: ProbeRow): Row | undefined {
  for (const row of rows) if (row.kind === kind && row.container === container) return row;
  return undefined;
}
