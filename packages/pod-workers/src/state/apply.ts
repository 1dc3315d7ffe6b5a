import type { Backoff, Pod, ResourceRequirements, StopCause } from '@podwright/contracts';
import { containersOf, DEFAULT_GRACE_SECONDS } from '@podwright/pod-model';
import { absorb } from './absorb';
import {
  containerRecord,
  isLive,
  type ContainerRecord,
  type Failure,
  type InstanceRecord,
  type PodRecord,
  type Termination,
} from './record';
import { allocate, changedResources, wantsResize, withAllocatedResources } from './resources';
import { adopt, newContainer } from './restore';
import { MIN_GRACE_MS, type Moment, type Observed, type ResizeRefusal, type WorkerState } from './state';

export interface TerminationTerms {
  failure?: Failure;
  /** Caps the pod's own grace period. */
  limitSeconds?: number;
  /** Once it has stopped, all of it is to be removed. */
  removing?: boolean;
}

/** Something that has happened to a pod. One about an instance that is no longer current changes nothing. */
export type Fact =
  // From the pool
  | { kind: 'pod-updated'; pod: Pod; backoff: Backoff }
  | ({ kind: 'termination-requested' } & TerminationTerms)
  | { kind: 'resize-granted' }
  | { kind: 'resize-refused'; refusal: ResizeRefusal }
  // From the runtime, the prober and plugins
  | { kind: 'observed'; observed: Observed }
  | { kind: 'probed'; id: string; started: boolean; ready: boolean }
  | { kind: 'stop-requested'; id: string; cause: StopCause }
  | { kind: 'stopped' }
  // From actions
  | { kind: 'prepared'; revision: number }
  | { kind: 'post-start-returned'; id: string }
  | { kind: 'marked-for-kill'; id: string; cause: StopCause }
  | { kind: 'spared'; id: string }
  | { kind: 'pre-stop-returned'; id: string }
  | { kind: 'cgroup-grown'; revision: number }
  | { kind: 'resources-actuated'; container: string; attempt: number; resources: ResourceRequirements }
  | { kind: 'cgroup-shrunk'; revision: number }
  | { kind: 'sandboxes-stopped' }
  | { kind: 'released' }
  | { kind: 'removed' };

export function initialState(
  desired: Pod,
  restored: PodRecord,
  rest: Pick<WorkerState, 'backoff' | 'adopting' | 'unconfirmed'>,
): WorkerState {
  const observed = { sandboxes: [], instances: [] };
  return { ...withPod(desired, restored), revision: 0, observed, stopRequests: new Map(), done: {}, ...rest };
}

/** What a worker knows once it has learned `fact`. Nothing else changes a worker's state. */
export function apply(state: WorkerState, fact: Fact, moment: Moment): WorkerState {
  const { record, done, revision } = state;
  switch (fact.kind) {
    case 'pod-updated': {
      const next = withPod(fact.pod, record);
      const resizeRefusal = wantsResize(fact.pod, next.record) ? state.resizeRefusal : undefined;
      return {
        ...state,
        ...next,
        resizeRefusal,
        backoff: fact.backoff,
        revision: revision + 1,
        unconfirmed: undefined,
      };
    }
    case 'termination-requested':
      return { ...state, record: { ...record, termination: terminationOf(state, fact, moment.age) } };
    case 'stopped':
      return {
        ...state,
        record: { ...record, termination: record.termination && { ...record.termination, stopped: true } },
      };

    case 'observed':
      return withObserved(state, fact.observed, moment);
    case 'probed':
      return withInstance(state, fact.id, () => ({ started: fact.started, ready: fact.ready }));
    case 'post-start-returned':
      return withInstance(state, fact.id, () => ({ hooked: true }));
    case 'stop-requested':
      return isRunning(record, fact.id)
        ? { ...state, stopRequests: new Map(state.stopRequests).set(fact.id, fact.cause) }
        : state;
    case 'spared':
      // A probe fails again by itself. A hook's failure stands, or the hook would be run again without pause.
      if (state.stopRequests.get(fact.id)?.kind === 'post-start-hook') return state;
      return { ...state, stopRequests: new Map([...state.stopRequests].filter(([id]) => id !== fact.id)) };
    case 'marked-for-kill': {
      const { cause } = fact;
      const graceSeconds = cause.graceSeconds ?? state.pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
      const deadlineAge = record.termination?.deadlineAge ?? moment.age + graceSeconds * 1000;
      return withInstance(state, fact.id, (instance) => (isLive(instance) ? { stop: { cause, deadlineAge } } : {}));
    }
    case 'pre-stop-returned':
      return withInstance(state, fact.id, ({ stop }) => ({ stop: stop && { ...stop, hooked: true } }));

    case 'resize-granted':
      return {
        ...state,
        ...withPod(state.desired, allocate(record, state.desired)),
        revision: revision + 1,
        resizeRefusal: undefined,
        done: { ...done, cgroupGrown: false },
      };
    case 'resize-refused':
      return { ...state, resizeRefusal: fact.refusal };
    case 'cgroup-grown':
      return fact.revision === revision ? { ...state, done: { ...done, cgroupGrown: true } } : state;
    case 'resources-actuated':
      return withContainers(state, (container) => {
        const { name, resources, actuated } = container;
        if (name !== fact.container || !actuated) return container;
        const isStale = changedResources(fact.resources, resources).length > 0;
        return { ...container, actuated: isStale ? { resources: fact.resources, attempt: fact.attempt } : undefined };
      });
    case 'cgroup-shrunk':
      // The new revision has the pod prepared again, now with its own limits and not the peak.
      return fact.revision === revision
        ? { ...state, record: { ...record, peakLimits: undefined }, revision: revision + 1 }
        : state;

    case 'prepared':
      return { ...state, done: { ...done, prepared: fact.revision } };
    case 'sandboxes-stopped':
      return { ...state, done: { ...done, sandboxesStopped: true } };
    case 'released':
      return { ...state, done: { ...done, released: true } };
    case 'removed':
      return { ...state, done: { ...done, removed: true } };
  }
}

const isRunning = (record: PodRecord, id: string): boolean =>
  record.containers.some(({ current }) => current?.id === id && current.state === 'running');

function withContainers(state: WorkerState, change: (container: ContainerRecord) => ContainerRecord): WorkerState {
  return { ...state, record: { ...state.record, containers: state.record.containers.map(change) } };
}

function withInstance(
  state: WorkerState,
  id: string,
  change: (instance: InstanceRecord) => Partial<InstanceRecord>,
): WorkerState {
  return withContainers(state, (container) => {
    const { current } = container;
    return current?.id === id ? { ...container, current: { ...current, ...change(current) } } : container;
  });
}

function withPod(desired: Pod, before: PodRecord): Pick<WorkerState, 'desired' | 'pod' | 'record'> {
  const containers = containersOf(desired).map(({ container }): ContainerRecord => {
    const fresh = newContainer(container);
    const known = containerRecord(before, container.name) ?? fresh;
    // The same amounts in another spelling are no resize.
    const isSame = changedResources(known.resources, fresh.resources).length === 0;
    return isSame ? { ...known, resources: fresh.resources } : known;
  });
  const record = { ...before, containers };
  return { desired, pod: withAllocatedResources(desired, record), record };
}

function withObserved(state: WorkerState, observed: Observed, moment: Moment): WorkerState {
  const { adopting, pod, record: before } = state;
  const absorbed = absorb(before, observed, moment);
  const record = adopting ? adopt(absorbed, pod, { before, ...adopting }, moment.now) : absorbed;
  const unconfirmed =
    adopting && state.unconfirmed
      ? new Set(record.containers.filter(({ current }) => isLive(current)).map(({ name }) => name))
      : state.unconfirmed;
  const stopRequests = new Map([...state.stopRequests].filter(([id]) => isRunning(record, id)));
  return { ...state, observed, record, unconfirmed, stopRequests, adopting: undefined };
}

/** Begins the pod's termination, or brings its deadline forward. Its first reason stands. */
function terminationOf({ pod, record }: WorkerState, terms: TerminationTerms, age: number): Termination {
  const { failure, limitSeconds = Infinity } = terms;
  const own =
    pod.metadata.deletionGracePeriodSeconds ?? pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  const deadlineAge = age + Math.max(0, Math.min(own, limitSeconds)) * 1000;
  const begun = record.termination ?? { sinceAge: age, deadlineAge, failure };
  // A new deadline signals again, which so close to the old one would put the SIGKILL off.
  const isSooner = Math.max(deadlineAge, age + MIN_GRACE_MS) < begun.deadlineAge && !begun.stopped;
  return { ...begun, ...(isSooner && { deadlineAge }), ...(terms.removing && { removing: true }) };
}
