import type { PodPhase, PodRef, ProbeKind, ProbeResult } from '@podwright/contracts';

// Times here are milliseconds since the epoch. Texts quote what pods wrote: pass them through `printable` to draw them.

export interface TimelineEntry {
  /** When it last happened. */
  at: number;
  kind: 'pod' | 'pull' | 'start' | 'probe' | 'kill' | 'exit' | 'back-off' | 'readiness' | 'event';
  /** Absent for what concerns the whole pod. */
  container?: string;
  text: string;
  warning: boolean;
  /** How many times it happened, with no start, exit or change of readiness in between. */
  count: number;
}

export interface ProbeRecord extends ProbeResult {
  /** When the attempt ended. */
  at: number;
  /** False for a warm-up attempt that did not succeed, which counts as nothing. */
  counted: boolean;
}

export interface ProbeHistory {
  /** Absent for a probe of the whole pod. */
  container?: string;
  kind: ProbeKind;
  /** Such as `GET /healthz`. */
  action: string;
  periodMs: number;
  /** The most recent attempts, oldest first. One that succeeded has no output. */
  results: ProbeRecord[];
}

/** What happened to a pod, as plain JSON. */
export interface Explanation {
  pod: PodRef;
  /** When it was asked for. */
  at: number;
  phase: PodPhase;
  ready: boolean;
  /** One sentence, on one line: why the pod keeps losing readiness, or is not Ready, or else why it last restarted. */
  summary: string;
  /** Set while the summary is about readiness that was lost again and again. */
  flapping?: boolean;
  /** The last lines of each container whose latest exit was a failure, where the runtime has them. */
  lastOutput?: { container: string; lines: string[] }[];
  /** Oldest first. */
  timeline: TimelineEntry[];
  /** How many older entries the timeline has dropped. */
  omitted: number;
  probes: ProbeHistory[];
}
