import type { Activity, PodEvent, PodView, StopCause } from '@podwright/contracts';
import { findRow, type ProbeActivity } from '../probe-table';
import { noteReadiness, type ReadinessLosses } from './flapping';
import type { LastOutput } from './last-output';
import { excerpt } from './phrases';
import { createProbeLog, describeFailures, logAttempt, nameProbe, type ProbeLog } from './probe-log';
import { statusChanges } from './status-changes';
import { addEntry, type Timeline } from './timeline';

/** What is remembered of one pod, beyond what its status says. */
export interface PodRecord {
  view?: PodView;
  timeline: Timeline;
  probes: ProbeLog[];
  /** Why each container was last killed. */
  kills: { container: string; instanceId: string; why: string }[];
  losses: ReadinessLosses;
  /** By container. */
  lastOutput: Map<string, LastOutput>;
}

export function createPodRecord(): PodRecord {
  return { timeline: { entries: [], omitted: 0 }, probes: [], kills: [], losses: { times: [] }, lastOutput: new Map() };
}

export function noteView(record: PodRecord, view: PodView, at: number): void {
  noteReadiness(record, view, at);
  // An event may come just before the first status, yet the pod's arrival came before both.
  const early = record.view ? [] : record.timeline.entries.splice(0);
  for (const change of statusChanges(record.view, view, early[0]?.at ?? at)) {
    addEntry(record.timeline, change);
    if (change.kind !== 'exit') continue;
    // What an instance's probes found says nothing about the next one.
    for (const log of record.probes) if (log.container === change.container) log.failures = undefined;
  }
  record.timeline.entries.push(...early);
  record.view = view;
}

export function noteAttempt(record: PodRecord, attempt: ProbeActivity, at: number): void {
  let log = findRow(record.probes, attempt);
  if (!log) record.probes.push((log = createProbeLog(attempt)));
  logAttempt(log, attempt, at);
  if (!log.failures || !attempt.counted) return;
  const text = `${nameProbe(log)} ${log.failures.failure}`;
  addEntry(record.timeline, { at, kind: 'probe', container: log.container, text, warning: true, topic: log.kind });
}

const STOP_CAUSES: Record<StopCause['kind'], string> = {
  'liveness-probe': 'its liveness probe failed',
  'startup-probe': 'its startup probe failed',
  'post-start-hook': 'its postStart hook failed',
  requested: 'a plugin asked for its restart',
  'spec-changed': 'its image was changed',
  'sandbox-changed': "the pod's sandbox was replaced",
  'unknown-state': 'the runtime lost track of it',
  'interrupted-start': 'the agent stopped while it was being started',
  termination: 'the pod is terminating',
};

export function noteStop(record: PodRecord, stop: Extract<Activity, { type: 'stop' }>, at: number): void {
  const { container, instanceId, cause } = stop;
  const kind = cause.kind === 'liveness-probe' ? 'liveness' : cause.kind === 'startup-probe' ? 'startup' : undefined;
  const failures = kind && describeFailures(findRow(record.probes, { container, kind }));
  const told = cause.message && excerpt(cause.message.replace(/^Killed: /, ''));
  const why = failures ? `its ${failures}` : (told ?? STOP_CAUSES[cause.kind]);
  const warning = cause.kind !== 'termination';
  addEntry(record.timeline, { at, kind: 'kill', container, text: `stopping: ${why}`, warning });
  if (!warning) return;
  record.kills = [...record.kills.filter((kill) => kill.container !== container), { container, instanceId, why }];
}

// The status and the agent's activity tell these in more detail, or they only say that nothing had to be done.
const SKIPPED_REASONS = /^(Created|Started|Killing|Unhealthy)$/;
const SKIPPED_MESSAGES = /^Back-off restarting|^Error: (ErrImagePull|ImagePullBackOff)$|already present on machine/;

export function noteEvent(record: PodRecord, { type, reason, message, involvedObject }: PodEvent, at: number): void {
  if (SKIPPED_REASONS.test(reason) || SKIPPED_MESSAGES.test(message)) return;
  const container = /\{(.+)\}$/.exec(involvedObject.fieldPath ?? '')?.[1];
  const aboutPull = /^Pull(ing|ed)$/.test(reason) || message.startsWith('Failed to pull');
  const kind = aboutPull ? 'pull' : reason === 'BackOff' ? 'back-off' : 'event';
  const text = excerpt(kind === 'event' && reason !== 'Failed' ? `${reason}: ${message}` : message);
  addEntry(record.timeline, { at, kind, container, text, warning: type === 'Warning' });
}
