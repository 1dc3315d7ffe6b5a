import {
  messageOf,
  type Backoff,
  type Eviction,
  type Pod,
  type PodProbeRequest,
  type Probing,
  type Rejection,
  type RestartRequest,
} from '@podwright/contracts';
import type { ActContext } from '../act/context';
import { attempt, changesRuntime } from '../act/perform';
import { createTasks } from '../act/tasks';
import type { WorkerDeps } from '../options';
import type { PlanInput } from '../plan/action';
import { plan } from '../plan/plan';
import { endingOf } from '../plan/progress';
import { isStopped } from '../plan/stopping';
import { createContainerProbes } from '../probes/container-probes';
import { createPodProbes } from '../probes/pod-probes';
import { apply, initialState, type Fact, type TerminationTerms } from '../state/apply';
import { currentInstance, type PodRecord } from '../state/record';
import { createRecordStore } from '../state/record-store';
import { wantsResize } from '../state/resources';
import type { Observed, ResizeRefusal } from '../state/state';
import { createObserver, fingerprint } from './observer';
import { podFactsOf } from './pod-facts';
import { createStepScheduler } from './step-scheduler';

const CRASH_BACKOFF: Backoff = { initialMs: 10_000, maxMs: 300_000 };

export interface WorkerOptions {
  pod: Pod;
  source: string;
  /** `new`: the runtime has nothing of it. `unconfirmed`: it is known only from the checkpoint. */
  origin: 'new' | 'adopted' | 'unconfirmed';
  rejection?: Rejection;
  /** Why the pod cannot go from the resources that it has to those that it asks for. With no answer, it has them. */
  admitResize: (allocated: Pod, desired: Pod) => ResizeRefusal | undefined;
  /** Called when its share of the node has changed: it was resized, or nothing of it runs any more. */
  onShareChanged: () => void;
  /** Called when nothing is left of a pod that was to be removed. */
  onRemoved: () => void;
}

export interface Worker {
  /** The pod with its allocated resources, for as long as it holds them. */
  allocated(): Pod | undefined;
  /** Whether its source has given it this version. */
  has(pod: Pod): boolean;
  /** Takes its source's newest version. */
  update(pod: Pod): void;
  /** Terminates the pod, within this many seconds if that is sooner than its grace period, and removes all of it. */
  remove(limitSeconds?: number): void;
  evict(eviction: Eviction): void;
  /** Resolves once nothing of the pod runs and its setup is released, or the worker has stopped. */
  released: Promise<void>;
  /** Lists the pod in the runtime again, unless `listed` shows that nothing has changed. */
  hint(listed?: Observed): void;
  hasRefusedResize(): boolean;
  /** Asks again for a resize that was refused. */
  retryResize(): void;
  restartContainers(request: RestartRequest): void;
  scheduleProbes(request: PodProbeRequest): Probing;
  /** Leaves the pod as it is. */
  stop(): Promise<void>;
  hasStopped(): boolean;
}

/** One pod's loop. Each fact wakes it; it then plans from all that it knows, reports, and follows the plan. */
export function createWorker(deps: WorkerDeps, options: WorkerOptions): Worker {
  const { source, origin, rejection } = options;
  const { clock } = deps;
  const life = new AbortController();
  const { restored, hasCheckpoint, age, save } = createRecordStore(deps.checkpoints, clock, options.pod);
  const backoffOf = (pod: Pod): Backoff => deps.policies.backoff?.(CRASH_BACKOFF, { pod }) ?? CRASH_BACKOFF;
  let state = initialState(options.pod, deps.resetReadinessOnRestart ? withoutReadiness(restored) : restored, {
    backoff: backoffOf(options.pod),
    adopting: origin === 'new' ? undefined : { hasCheckpoint },
    unconfirmed: origin === 'unconfirmed' ? new Set() : undefined,
  });
  const scheduler = createStepScheduler(clock, tryStep);
  let setupCalls: Promise<unknown> = Promise.resolve();
  let onReleased!: () => void;
  const released = new Promise<void>((resolve) => (onReleased = resolve));

  const getState = (): typeof state => state;
  const relist = createObserver(deps, getState, life.signal, (observed) => learn({ kind: 'observed', observed }));
  const containerProbes = createContainerProbes(deps, getState, age, wake);
  const podProbes = createPodProbes(deps, getState);
  const context: Omit<ActContext, 'signal' | 'setWaiting'> = {
    deps,
    state: getState,
    source,
    age,
    relist,
    event: (details) => deps.recordEvent(state.desired, details),
    save: () => save(state.record),
    inTurn: (work) => (setupCalls = setupCalls.then(work, work)),
  };
  const tasks = createTasks({
    clock,
    async attempt(action, { signal, setWaiting, count }) {
      (await attempt({ ...context, signal, setWaiting }, action, count)).forEach(commit);
      if (changesRuntime(action)) await relist();
    },
    onChange: wake,
  });
  const input = (): PlanInput => ({ ...state, age: age(), underWay: tasks.underWay() });

  /** The one place where the state changes. */
  function commit(fact: Fact): void {
    state = apply(state, fact, { age: age(), now: clock.now() });
  }

  function learn(fact: Fact): void {
    // These cancel actions, which must not go on to read a pod that they were not planned for.
    if (fact.kind === 'pod-updated' || fact.kind === 'termination-requested') scheduler.reset();
    commit(fact);
    wake();
  }

  function terminate(terms: TerminationTerms = {}): void {
    learn({ kind: 'termination-requested', ...terms });
    podProbes.drain();
  }

  function wake(): void {
    if (!life.signal.aborted) scheduler.wake();
  }

  function tryStep(): void {
    try {
      if (!state.adopting && !life.signal.aborted) step();
    } catch (error) {
      deps.log.error("a pod's worker failed", { uid: state.pod.metadata.uid, error: messageOf(error) });
    }
  }

  function step(): void {
    const ending = !state.record.termination && endingOf(input());
    if (ending) terminate(ending);
    if (!state.record.termination && wantsResize(state.desired, state.record)) requestResize();
    containerProbes.sync().forEach(commit);
    if (state.record.termination && !state.record.termination.stopped && isStopped(input())) {
      commit({ kind: 'stopped' });
      options.onShareChanged();
    }
    if (state.record.termination?.stopped) podProbes.stop();

    const actions = plan(input());
    tasks.follow(actions);
    void save(state.record);
    deps.status.report({ ...podFactsOf(input(), actions), source, runtimeName: deps.runtimeName() });
    if (state.done.released) onReleased();
    if (state.done.removed && actions.length === 0) void stop().then(options.onRemoved);
  }

  /** The answer is committed at once, so that two pods are never granted the same room. */
  function requestResize(): void {
    const refusal = options.admitResize(state.pod, state.desired);
    if (!refusal) {
      commit({ kind: 'resize-granted' });
      context.event({ type: 'Normal', reason: 'ResizeStarted', message: 'Pod resize started' });
      return options.onShareChanged();
    }
    if (refusal.reason !== state.resizeRefusal?.reason) {
      context.event({ type: 'Warning', reason: `Resize${refusal.reason}`, message: refusal.message });
    }
    commit({ kind: 'resize-refused', refusal });
  }

  function stop(): Promise<void> {
    // What was learned during a pause has not been stored yet.
    if (scheduler.reset()) void save(state.record);
    life.abort();
    containerProbes.stop();
    podProbes.stop();
    onReleased();
    return tasks.stop();
  }

  if (rejection) {
    const { reason, message } = rejection;
    context.event({ type: 'Warning', reason, message });
    terminate({ failure: { reason, message: `Pod was rejected: ${message}`, rejected: true } });
  }
  if (options.pod.metadata.deletionTimestamp) terminate();
  if (state.adopting) void relist();
  else wake();

  return {
    released,
    allocated() {
      const { stopped, failure } = state.record.termination ?? {};
      return stopped || failure?.rejected ? undefined : state.pod;
    },
    has: (pod) => pod === state.desired && !state.unconfirmed,
    update(pod) {
      learn({ kind: 'pod-updated', pod, backoff: backoffOf(pod) });
      if (pod.metadata.deletionTimestamp) terminate();
    },
    remove: (limitSeconds) => terminate({ limitSeconds, removing: true }),
    evict: ({ reason, message, disruptionTarget, graceSeconds }) =>
      terminate({ failure: { reason, message, disruptionTarget, evicted: true }, limitSeconds: graceSeconds }),
    hint(listed) {
      if (!listed || fingerprint(listed) !== fingerprint(state.observed)) void relist();
    },
    hasRefusedResize: () => state.resizeRefusal !== undefined && !state.record.termination,
    retryResize: wake,
    restartContainers({ containers, message, graceSeconds }) {
      for (const name of containers) {
        const id = currentInstance(state.record, name)?.id;
        if (id) learn({ kind: 'stop-requested', id, cause: { kind: 'requested', message, graceSeconds } });
      }
    },
    scheduleProbes: (request) => podProbes.schedule(request),
    stop,
    hasStopped: () => life.signal.aborted,
  };
}

function withoutReadiness(record: PodRecord): PodRecord {
  const containers = record.containers.map(({ current, ...rest }) => ({
    ...rest,
    current: current && { ...current, ready: undefined },
  }));
  return { ...record, containers };
}
