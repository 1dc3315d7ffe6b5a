import type { Instance, PodFacts, ResourceRequirements, Sandbox, StopCause } from '@podwright/contracts';

// The record is stored in the checkpoint as it is, so a change to these types is a change of format.
// An age is milliseconds since the node took the pod on. Unlike the wall clock, it never jumps.

/** An instance, with what the agent knows of it and the runtime does not. */
export interface Run extends Instance {
  seenAtAge: number;
  startedAtAge?: number;
  exitedAtAge?: number;
  /** How many restarts in a row led to it. */
  streak: number;
  /** It was found created, so an earlier agent's call to start it may still be under way. */
  inherited?: boolean;
  /** Its `postStart` has returned. */
  hooked?: boolean;
  started?: boolean;
  ready?: boolean;
  /** The agent has decided to stop it. `hooked`: its `preStop` has returned. */
  stop?: { cause: StopCause; deadlineAge: number; hooked?: boolean };
}

export interface ContainerRecord {
  name: string;
  /** What it was admitted with. */
  resources: ResourceRequirements;
  current?: Run;
  previous?: Run;
}

export interface Termination {
  sinceAge: number;
  /** It only ever moves earlier. */
  deadlineAge: number;
  failure?: PodFacts['failure'];
  /** Nothing runs or will. From here on the record does not change. */
  stopped?: boolean;
}

/** What a worker remembers of its pod. */
export interface PodRecord {
  /** Milliseconds since the epoch. */
  startedAt: number;
  /** The one that its containers run in, or last ran in. */
  sandbox?: Sandbox;
  containers: ContainerRecord[];
  termination?: Termination;
}

export interface SavedRecord extends PodRecord {
  /** The same moment on both scales, from which the next agent reckons the pod's age. */
  saved: { age: number; at: number };
}

/** A container that the runtime lost has this reason. */
export const LOST = 'ContainerStatusUnknown';

/** A start fails when the agent that asked for it dies. If the command is at fault, it will fail again. */
export const INTERRUPTED_START: Run['stop'] = { cause: { kind: 'interrupted-start' }, deadlineAge: 0 };

export const containerRecord = (record: PodRecord, name: string): ContainerRecord | undefined =>
  record.containers.find((container) => container.name === name);

export const runOf = (record: PodRecord, name: string): Run | undefined => containerRecord(record, name)?.current;

/** Whether it may have a process. */
export const isLive = (instance: Instance | undefined): boolean =>
  instance?.state === 'running' || instance?.state === 'unknown';

/** A sandbox with no address is ready in name only. */
export const isUsable = (sandbox: Sandbox | undefined): boolean =>
  sandbox?.state === 'ready' && (sandbox.hostNetwork || sandbox.ips.length > 0);
