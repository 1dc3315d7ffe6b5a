import type { StopCause } from './policies';
import type { ProbeAttempt } from './probing';
import type { PullProgress } from './runtime/images';
import type { Sandbox } from './runtime/observed';
import type { PodRef } from './wire/meta';
import type { NodeEvent, PodEvent } from './wire/objects';
import type { Pod } from './wire/pod';
import type { PodStatus } from './wire/status';

/** A pod as the agent has it now. */
export interface PodView {
  /** Its `status` is the agent's, and holds only the conditions that the agent owns. */
  pod: Pod & { status: PodStatus };
  /** The name of the source that it came from. */
  source: string;
  /** Rises with each change, within one run of the agent. */
  version: number;
  /** The sandbox that its containers run in. */
  sandbox?: Sandbox;
  /** `finished`: nothing runs or will, its volumes are released, and this status is its last. */
  stage: 'active' | 'terminating' | 'finished';
}

export interface StatusSink {
  /**
   * Calls for one pod never overlap and never go back to an older version; a slow sink skips to the newest. If it
   * rejects it is called again, with back-off.
   */
  publish(view: PodView, signal: AbortSignal): void | Promise<void>;
  /** The agent has let go of the pod. Nothing more is published for it. */
  forget?(pod: PodRef): void;
}

export interface EventSink {
  /** Must not block. A sink that sends events elsewhere queues them, within a bound. */
  publish(event: PodEvent): void;
  /** The same, for events about the node. */
  publishNodeEvent?(event: NodeEvent): void;
}

export interface EventDetails {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** The name of the container that it is about. */
  container?: string;
}

export type RecordEvent = (pod: Pod, details: EventDetails) => void;

/** What the agent does, in more detail than events give. A probe with no `container` is one of the whole pod. */
export type Activity =
  | ({ type: 'probe'; pod: PodRef; container?: string } & ProbeAttempt)
  | { type: 'pull'; pod: PodRef; container: string; image: string; progress: PullProgress }
  | { type: 'stop'; pod: PodRef; container: string; instanceId: string; cause: StopCause }
  | { type: 'runtime-call'; operation: string; durationMs: number; failed: boolean; pulledImageId?: string };
