import type { Backoff, Instance, PodFacts, ResourceRequirements, Sandbox, StopCause } from '@podwright/contracts';
import { indexBy } from './index-by';

// The record is stored in the checkpoint as it is. Earlier releases' records must still open, so no field is renamed,
// and a new one is optional. An age is milliseconds since the node took the pod on. Unlike the wall clock, it never jumps.

/** An instance, with what the agent knows of it and the runtime does not. */
export interface InstanceRecord extends Readonly<Instance> {
  readonly seenAtAge: number;
  readonly startedAtAge?: number;
  readonly exitedAtAge?: number;
  /** How many restarts in a row led to it. */
  readonly streak: number;
  /** It was found created, so an earlier agent's call to start it may still be under way. */
  readonly inherited?: boolean;
  /** Its `postStart` has returned. */
  readonly hooked?: boolean;
  readonly started?: boolean;
  readonly ready?: boolean;
  /** The agent has decided to stop it. `hooked`: its `preStop` has returned. */
  readonly stop?: Readonly<{ cause: StopCause; deadlineAge: number; hooked?: boolean }>;
}

export interface ContainerRecord {
  readonly name: string;
  /** What the node has allocated to it. */
  readonly resources: ResourceRequirements;
  /** Set by a resize, until an instance is known to have `resources`: what the instances up to `attempt` were given. */
  readonly actuated?: Readonly<{ resources: ResourceRequirements; attempt: number }>;
  /** One of its instances has exited with 0. */
  readonly succeeded?: boolean;
  readonly current?: InstanceRecord;
  readonly previous?: InstanceRecord;
}

export type Failure = NonNullable<PodFacts['failure']> & { evicted?: boolean };

export interface Termination {
  readonly sinceAge: number;
  /** It only ever moves earlier. */
  readonly deadlineAge: number;
  readonly failure?: Readonly<Failure>;
  /** Nothing runs or will. From here on the containers' records do not change. */
  readonly stopped?: boolean;
  /** All of the pod is to be removed, this record included. If a source lists it again, it begins anew after that. */
  readonly removing?: boolean;
}

/** What a worker remembers of its pod. */
export interface PodRecord {
  /** Milliseconds since the epoch. */
  readonly startedAt: number;
  /** The one that its containers run in, or last ran in. */
  readonly sandbox?: Readonly<Sandbox>;
  readonly containers: readonly ContainerRecord[];
  /** Set until a resize has reached the pod's cgroup: by container, the highest limits that it may have meanwhile. */
  readonly peakLimits?: Readonly<Record<string, ResourceRequirements['limits']>>;
  readonly termination?: Termination;
}

export interface SavedRecord extends PodRecord {
  /** The same moment on both scales, from which the next agent works out the pod's age. */
  readonly saved: Readonly<{ age: number; at: number }>;
}

/** A container that the runtime lost has this reason. */
export const LOST = 'ContainerStatusUnknown';
/** An instance that ran for this long resets the back-off. */
const HEALTHY_RUN_MS = 600_000;

const recordsNamed = indexBy<ContainerRecord>(({ name }) => name);
export const instancesNamed = indexBy<Instance>(({ name }) => name);

export const containerRecord = (record: PodRecord, name: string): ContainerRecord | undefined =>
  recordsNamed(record.containers, name)[0];

export const currentInstance = (record: PodRecord, name: string): InstanceRecord | undefined =>
  containerRecord(record, name)?.current;

/** Whether it may have a process. */
export const isLive = (instance: Instance | undefined): boolean =>
  instance?.state === 'running' || instance?.state === 'unknown';

/** A ready sandbox that has no address cannot be used. */
export const isUsable = (sandbox: Sandbox | undefined): boolean =>
  sandbox?.state === 'ready' && (sandbox.hostNetwork || sandbox.ips.length > 0);

/** Whether the instance after this one is for another spec: a new image, or a resize that needs a restart. */
export const isSuperseded = ({ hash, stop }: InstanceRecord, nextHash: string): boolean =>
  nextHash !== hash || stop?.cause.kind === 'spec-changed';

/** The restarts in a row that count against the instance that follows this one. */
export function restartsAgainst(instance: InstanceRecord, nextHash: string): number {
  const { startedAtAge, exitedAtAge, streak } = instance;
  const ranMs = startedAtAge === undefined || exitedAtAge === undefined ? 0 : exitedAtAge - startedAtAge;
  return ranMs > HEALTHY_RUN_MS || isSuperseded(instance, nextHash) ? 0 : streak;
}

/** The first restart is immediate. */
export function backoffDelay(restarts: number, { initialMs, maxMs }: Backoff): number {
  return restarts === 0 ? 0 : Math.min(initialMs * 2 ** (restarts - 1), maxMs);
}
