import type { ProbeSettings } from '@podwright/contracts';
import { describeAction } from '@podwright/pod-model';
import type { ProbeActivity, ProbeRow } from '../probe-table';
import type { ProbeHistory, ProbeRecord } from './explanation';
import { describeFailure, excerpt } from './phrases';

const RESULTS_KEPT = 20;

/** The recent attempts of one probe, across its container's instances. */
export interface ProbeLog extends ProbeRow {
  settings: ProbeSettings;
  /** A ring. Its records are written over, so that a healthy pod leaves nothing for the garbage collector. */
  ring: ProbeRecord[];
  attempts: number;
  /** The present instance's run of bad attempts. It has a count of 0 while only warm-up attempts have failed. */
  failures?: { failure: string; count: number; alike: boolean };
  /** Unlike `failures`, it outlasts a success. */
  lastFailure?: string;
}

export function createProbeLog({ container, kind, settings }: ProbeActivity): ProbeLog {
  return { container, kind, settings, ring: [], attempts: 0, failures: undefined, lastFailure: undefined };
}

export function logAttempt(log: ProbeLog, { settings, result, counted }: ProbeActivity, at: number): void {
  const { status, reason, durationMs } = result;
  const output = status === 'success' ? '' : excerpt(result.output);
  const record = (log.ring[log.attempts++ % RESULTS_KEPT] ??= { at, status, reason, output, durationMs, counted });
  record.at = at;
  record.status = status;
  record.reason = reason;
  record.output = output;
  record.durationMs = durationMs;
  record.counted = counted;
  log.settings = settings;

  const before = log.failures;
  if (status === 'success' || status === 'warning') log.failures = undefined;
  else {
    const failure = describeFailure(record, settings.timeoutMs);
    log.lastFailure = failure;
    const alike = !before?.count || (before.alike && before.failure === failure);
    log.failures = { failure, count: (before?.count ?? 0) + Number(counted), alike };
  }
}

/** `liveness probe GET /healthz`. */
export function nameProbe({ kind, settings }: Pick<ProbeLog, 'kind' | 'settings'>): string {
  return `${kind} probe ${excerpt(describeAction(settings.action))}`;
}

/** `liveness probe GET /healthz timed out after 1 s, 3 times in a row`, or nothing if its last attempt passed. */
export function describeFailures(log: ProbeLog | undefined): string | undefined {
  if (!log?.failures) return undefined;
  const { failure, count, alike } = log.failures;
  if (count <= 1) return `${nameProbe(log)} ${failure}`;
  if (alike) return `${nameProbe(log)} ${failure}, ${count} times in a row`;
  return `${nameProbe(log)} failed ${count} times in a row, and the last time it ${failure}`;
}

export function readProbeLog({ container, kind, settings, ring, attempts }: ProbeLog): ProbeHistory {
  const oldest = attempts % ring.length;
  return {
    ...(container !== undefined && { container }),
    kind,
    action: excerpt(describeAction(settings.action)),
    periodMs: settings.periodMs,
    results: [...ring.slice(oldest), ...ring.slice(0, oldest)].map((record) => ({ ...record })),
  };
}
