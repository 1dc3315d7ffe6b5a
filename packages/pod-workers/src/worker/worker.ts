import {
  messageOf,
  type Eviction,
  type Pod,
  type PodProbeRequest,
  type Probing,
  type Rejection,
  type RestartRequest,
} from '@podwright/contracts';
import { attempt } from '../act/attempt';
import type { ActContext } from '../act/context';
import { createTasks } from '../act/tasks';
import type { Surroundings } from '../options';
import { endingOf } from '../plan/ending';
import { plan } from '../plan/plan';
import type { Situation, WorkerState } from '../plan/situation';
import { isStopped } from '../plan/stopping';
import { absorb, type Observed } from '../record/absorb';
import { isLive, runOf } from '../record/record';
import { adopt } from '../record/restore';
import { createContainerProbes } from './container-probes';
import { factsOf } from './facts';
import { createKeeper } from './keeper';
import { createObserver, fingerprint } from './observer';
import { createPodProbes } from './pod-probes';
import { revise, terminated } from './revise';

export interface Assignment {
  pod: Pod;
  source: string;
  /** `new`: the runtime has nothing of it. `unconfirmed`: it is known only from the checkpoint. */
  standing: 'new' | 'adopted' | 'unconfirmed';
  rejection?: Rejection;
  /** Called when nothing of the pod runs any more, and again when nothing of a dismissed pod is left. */
  onStopped: () => void;
  onGone: () => void;
}

export interface Worker {
  /** The pod, for as long as it holds the node's resources. */
  holding(): Pod | undefined;
  /** Its source has spoken. */
  update(pod: Pod): void;
  /** Terminates the pod, within this many seconds if that is sooner than its grace period, and removes all of it. */
  dismiss(limitSeconds?: number): void;
  /** Fails the pod, and resolves once it is released. */
  evict(eviction: Eviction): Promise<void>;
  /** Looks at the runtime again, unless `listed` shows that nothing has changed. */
  hint(listed?: Observed): void;
  restartContainers(request: RestartRequest): void;
  scheduleProbes(request: PodProbeRequest): Probing;
  /** Leaves the pod as it is. */
  stop(): Promise<void>;
}

/** One pod's loop. Whatever happens wakes it; it then plans from all that it knows, reports, and follows the plan. */
export function createWorker(around: Surroundings, assignment: Assignment): Worker {
  const { source, standing, rejection } = assignment;
  const life = new AbortController();
  const { restored, hasCheckpoint, age, save } = createKeeper(around, assignment.pod);
  let asked = assignment.pod;
  let hasSeen = standing === 'new';
  let isAwake = false;
  const awaitingRelease: (() => void)[] = [];
  let setupCalls: Promise<unknown> = Promise.resolve();

  const state: WorkerState = {
    ...revise(asked, restored, around.policies),
    revision: 0,
    observed: { sandboxes: [], instances: [] },
    verdicts: new Map(),
    dismissed: false,
    done: {},
    unconfirmed: standing === 'unconfirmed' ? new Set() : undefined,
  };
  const look = createObserver(around, state, life.signal, see);
  const containerProbes = createContainerProbes(around, state, age, wake);
  const podProbes = createPodProbes(around, state);
  const shared: Omit<ActContext, 'signal' | 'hold'> = {
    around,
    state,
    source,
    age,
    look,
    event: (details) => around.recordEvent(asked, details),
    save: () => save(state.record),
    inTurn: (work) => (setupCalls = setupCalls.then(work, work)),
  };
  const tasks = createTasks({
    clock: around.clock,
    attempt: (action, { signal, hold, count }) => attempt({ ...shared, signal, hold }, action, count),
    onChange: wake,
  });
  const situation = (): Situation => ({ ...state, age: age(), underWay: tasks.underWay() });

  function see(observed: Observed): void {
    const before = state.record;
    state.observed = observed;
    state.record = absorb(before, observed, { age: age(), now: around.clock.now() });
    if (!hasSeen) {
      adopt(state.record, state.pod, { before, hasCheckpoint }, around.clock.now());
      for (const { name, current } of state.record.containers) if (isLive(current)) state.unconfirmed?.add(name);
    }
    hasSeen = true;
    wake();
  }

  function terminate(terms: Parameters<typeof terminated>[2]): void {
    state.record.termination = terminated(state, age(), terms);
    podProbes.drain();
    wake();
  }

  function wake(): void {
    if (isAwake) return;
    isAwake = true;
    queueMicrotask(() => {
      isAwake = false;
      try {
        if (hasSeen && !life.signal.aborted) step();
      } catch (error) {
        around.log.error("a pod's worker failed", { uid: asked.metadata.uid, error: messageOf(error) });
      }
    });
  }

  function step(): void {
    const ending = !state.record.termination && endingOf(situation());
    if (ending) terminate(ending);
    containerProbes.sync();
    const { termination } = state.record;
    if (termination && !termination.stopped && isStopped(situation())) {
      termination.stopped = true;
      assignment.onStopped();
    }
    if (termination?.stopped) podProbes.stop();

    const actions = plan(situation());
    tasks.follow(actions);
    void save(state.record);
    around.status.report({ ...factsOf(situation(), asked, actions), source, runtimeName: around.runtimeName });
    if (state.done.released) for (const resolve of awaitingRelease.splice(0)) resolve();
    if (state.dismissed && state.done.removed && actions.length === 0) void stop().then(assignment.onGone);
  }

  function stop(): Promise<void> {
    life.abort();
    containerProbes.stop();
    podProbes.stop();
    return tasks.stop();
  }

  if (rejection) {
    around.recordEvent(asked, { type: 'Warning', ...rejection });
    terminate({
      failure: { reason: rejection.reason, message: `Pod was rejected: ${rejection.message}`, rejected: true },
    });
  }
  if (asked.metadata.deletionTimestamp) terminate({});
  if (around.resetReadinessOnRestart) for (const { current } of state.record.containers) delete current?.ready;
  if (hasSeen) wake();
  else void look();

  return {
    holding: () => (state.record.termination?.stopped || rejection ? undefined : state.pod),
    update(pod) {
      asked = pod;
      Object.assign(state, revise(pod, state.record, around.policies), { unconfirmed: undefined });
      state.revision++;
      if (pod.metadata.deletionTimestamp) terminate({});
      wake();
    },
    dismiss(limitSeconds) {
      state.dismissed = true;
      terminate({ limitSeconds });
    },
    evict({ reason, message, graceSeconds }) {
      terminate({ failure: { reason, message }, limitSeconds: graceSeconds });
      return new Promise((resolve) => awaitingRelease.push(resolve));
    },
    hint(listed) {
      if (!listed || fingerprint(listed) !== fingerprint(state.observed)) void look();
    },
    restartContainers({ containers, message, graceSeconds }) {
      for (const run of containers.map((name) => runOf(state.record, name))) {
        if (run?.state === 'running') state.verdicts.set(run.id, { kind: 'requested', message, graceSeconds });
      }
      wake();
    },
    scheduleProbes: (request) => podProbes.schedule(request),
    stop,
  };
}
