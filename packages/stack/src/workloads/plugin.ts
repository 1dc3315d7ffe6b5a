import {
  onAbort,
  type Cancel,
  type Plugin,
  type PluginHost,
  type Pod,
  type PodFeed,
  type PodView,
} from '@podwright/contracts';
import { isConditionTrue } from '@podwright/pod-model';
import type { PlanStore } from '../plan';
import { keyOf, labelOf } from '../resource';
import { isHelperPod } from '../services/helper/pod';
import { createController, type Controller, type WorkloadStatus } from './controller';
import type { Workload } from './workload';

export interface Workloads extends Plugin {
  /** A pod from another source counts as a workload of its own. */
  list(): WorkloadStatus[];
  /** Resolves to the first answer that `check` gives. It is asked now, and after each change. */
  waitFor<T>(check: (statuses: WorkloadStatus[]) => T | undefined): Promise<T>;
  /** Makes no more pods, deletes those that run, and resolves once they have stopped. Their logs can still be read. */
  stopPods(): Promise<void>;
}

export const WORKLOAD_SOURCE = 'run';
/** Helm does not wait for the release before a `post-install` hook, so its pods may be waiting for the hook. */
const POST_INSTALL_WAIT_MS = 15_000;

const idOf = (workload: Workload): string => `${workload.kind} ${keyOf(workload)}`;

/** The controllers: the source of the plan's pods. */
export function workloads(plan: PlanStore): Workloads {
  let controllers: Controller[] = [];
  /** The workload of each pod that is being taken away, by the pod's UID. */
  const leaving = new Map<string, string>();
  const foreign = new Map<string, WorkloadStatus>();
  const waiters = new Set<() => void>();
  let started = false;
  let stopping = false;

  const list = (): WorkloadStatus[] => [...controllers.map((each) => each.status()), ...foreign.values()];

  function start(feed: PodFeed, host: PluginHost): void {
    const { clock, log, signal } = host;
    let cancelWake: Cancel | undefined;
    let queued = false;

    function applyPlan(): void {
      if (stopping) return;
      const earlier = new Map(controllers.map((controller) => [idOf(controller.workload), controller]));
      controllers = plan.get().workloads.map((workload) => {
        const kept = earlier.get(idOf(workload));
        if (!kept?.update(workload)) return controllerOf(workload);
        earlier.delete(idOf(workload));
        return kept;
      });
      for (const controller of earlier.values()) {
        const { kind } = controller.workload;
        const stays = controllers.some(({ workload }) => idOf(workload) === idOf(controller.workload));
        log.info(`${stays ? 'Replacing' : 'Removing'} ${kind} ${labelOf(controller.workload)}`);
        controller.remove();
      }
      sync();
    }

    function controllerOf(workload: Workload): Controller {
      const retire = (pod: Pod): void => {
        const view = host.pods.get(pod.metadata.uid);
        if (view && view.stage !== 'finished') leaving.set(pod.metadata.uid, keyOf(workload));
        feed.remove(pod);
      };
      return createController(workload, { host, feed, retire });
    }

    function sync(): void {
      queued = false;
      cancelWake?.();
      if (!stopping && !signal.aborted) {
        const wakeAt = syncInOrder(controllers, new Set(leaving.values()), clock.monotonic());
        if (Number.isFinite(wakeAt)) cancelWake = clock.after(wakeAt - clock.monotonic(), sync);
      }
      for (const waiter of waiters) waiter();
    }

    // A listener is called while the agent publishes a status, which is no time to hand it pods.
    function syncSoon(): void {
      if (!queued) queueMicrotask(sync);
      queued = true;
    }

    function changed(view: PodView): void {
      const { uid } = view.pod.metadata;
      if (view.source === WORKLOAD_SOURCE) for (const controller of controllers) controller.observe(view);
      else if (!isHelperPod(view.pod.metadata)) foreign.set(uid, statusOfPod(view));
      if (view.stage === 'finished') leaving.delete(uid);
      syncSoon();
    }

    host.pods.list().forEach(changed);
    host.pods.follow({ changed, removed: (view) => changed({ ...view, stage: 'finished' }) });
    onAbort(signal, plan.follow(applyPlan));
    onAbort(signal, () => cancelWake?.());
    feed.replace([]);
    started = true;
    applyPlan();
  }

  function waitFor<T>(check: (statuses: WorkloadStatus[]) => T | undefined): Promise<T> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        const answer = started ? check(list()) : undefined;
        if (answer === undefined) return;
        waiters.delete(waiter);
        resolve(answer);
      };
      waiters.add(waiter);
      waiter();
    });
  }

  return {
    name: 'stack-workloads',
    ownMembers: ['list', 'waitFor', 'stopPods'],
    sources: [{ name: WORKLOAD_SOURCE, start }],
    list,
    waitFor,
    async stopPods() {
      stopping = true;
      for (const controller of controllers) controller.stop();
      if (started) await waitFor(() => controllers.every((each) => each.isIdle()) || undefined);
    },
  };
}

/** Lets each workload act whose turn has come, and returns when the first of them wants to be called again. */
function syncInOrder(controllers: Controller[], leaving: Set<string>, now: number): number {
  let wakeAt = Infinity;
  let blocker: { state: 'starting' | 'failed'; message: string } | undefined;
  let releaseUntil = -Infinity;
  for (const controller of controllers) {
    const { workload } = controller;
    if (workload.hook?.event === 'post-install' && now < releaseUntil) {
      blocker ??= { state: 'starting', message: 'it is a post-install hook, and waits for the other pods' };
      wakeAt = Math.min(wakeAt, releaseUntil);
    }
    // Old and new pods share their names, and perhaps a host port or a claim.
    if (leaving.has(keyOf(workload))) controller.hold('starting', 'its old pods are stopping');
    else if (blocker && controller.startedAt === undefined) controller.hold(blocker.state, blocker.message);
    else wakeAt = Math.min(wakeAt, controller.sync() ?? Infinity);

    const { state } = controller.status();
    const title = `the ${workload.hook?.event} hook ${labelOf(workload)}`;
    if (!workload.hook) {
      if (state === 'starting')
        releaseUntil = Math.max(releaseUntil, (controller.startedAt ?? now) + POST_INSTALL_WAIT_MS);
    } else if (state === 'failed') {
      blocker ??= { state, message: `${title} failed` };
    } else if (state !== 'succeeded' && runsToCompletion(workload)) {
      blocker ??= { state: 'starting', message: `it waits for ${title}` };
    }
  }
  return wakeAt;
}

const runsToCompletion = ({ template }: Workload): boolean => template.spec.restartPolicy !== 'Always';

function statusOfPod({ pod: { metadata, status }, stage }: PodView): WorkloadStatus {
  const running = isConditionTrue(status, 'Ready') ? 'ready' : 'starting';
  const ended = stage === 'finished';
  const state = status.phase === 'Failed' ? 'failed' : ended ? 'succeeded' : running;
  return { kind: 'Pod', namespace: metadata.namespace, name: metadata.name, state, ended, pods: [metadata.uid] };
}
