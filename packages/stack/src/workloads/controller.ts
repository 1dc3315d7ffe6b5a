import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, type Pod, type PodFeed, type PluginHost, type PodView } from '@podwright/contracts';
import { formatTimestamp, hasEnded } from '@podwright/pod-model';
import { labelOf, type Named } from '../resource';
import { decideJob } from './job';
import { podOf } from './pods';
import { decideReplicas, type Decision, type Member } from './replicas';
import type { Workload } from './workload';

export interface WorkloadStatus extends Named {
  kind: string;
  state: Decision['state'];
  /** Whether nothing of it runs or will. */
  ended: boolean;
  /** What it waits for or why it failed, where no pod's status says so. */
  message?: string;
  /** The UIDs of its pods. */
  pods: string[];
}

/** Looks after the pods of one version of one workload. */
export interface Controller {
  readonly workload: Workload;
  /** When it was first free to make pods, on the monotonic clock. */
  readonly startedAt: number | undefined;
  status(): WorkloadStatus;
  /** Whether none of its pods runs. */
  isIdle(): boolean;
  /** Takes a version that differs in `replicas` alone, or says that it cannot. */
  update(workload: Workload): boolean;
  observe(view: PodView): void;
  /** Makes and stops pods, and returns when to be called again if nothing changes. */
  sync(): number | undefined;
  /** In place of `sync`, while something else must come first. */
  hold(state: 'starting' | 'failed', message: string): void;
  /** Deletes the pods that have not ended, and keeps them listed. */
  stop(): void;
  /** Retires every pod. */
  remove(): void;
}

interface ControllerDeps {
  host: PluginHost;
  feed: PodFeed;
  /** Takes a pod away from the agent. */
  retire: (pod: Pod) => void;
}

export function createController(first: Workload, { host, feed, retire }: ControllerDeps): Controller {
  const { clock, log } = host;
  const title = `${first.kind} ${labelOf(first)}`;
  let workload = first;
  let members: Member[] = [];
  let startedAt: number | undefined;
  let state: Decision['state'] = 'starting';
  let message: string | undefined;
  let announcedWake: number | undefined;

  const unfinished = (): Member[] => members.filter(({ finishedAt }) => finishedAt === undefined);
  const isOver = (): boolean => state === 'succeeded' || state === 'failed';

  function create(slot: number): void {
    const pod = podOf(workload, { slot, sequence: workload.job ? members.length : slot, uid: randomUUID() });
    members.push({ slot, pod });
    feed.put(pod);
  }

  /** As a cluster would, so that whoever reads the pods sees why they stop. */
  function stop(some: Member[] = members): void {
    // Its pods have been evicted, and should end with that reason.
    if (workload.job && state === 'failed') return;
    const deletionTimestamp = formatTimestamp(clock.now());
    for (const member of some.filter(({ pod, status }) => !hasEnded(status) && !pod.metadata.deletionTimestamp)) {
      member.pod = { ...member.pod, metadata: { ...member.pod.metadata, deletionTimestamp } };
      feed.put(member.pod);
    }
  }

  function endJob({ failure }: Decision): void {
    if (!failure) {
      if (members.length !== 1) log.info(`${title} completed`);
      return stop();
    }
    message = `${failure.reason}: ${failure.message}`;
    log.error(`${title} failed: ${message}`);
    for (const { pod } of unfinished()) {
      host.evictPod(pod.metadata.uid, failure).catch((error: unknown) => log.debug(messageOf(error)));
    }
  }

  function syncJob(time: { now: number; startedAt: number }): number | undefined {
    const decision = decideJob(workload, members, time);
    state = decision.state;
    decision.create.forEach(create);
    if (isOver()) endJob(decision);
    else if (unfinished().length === 0 && decision.wakeAt !== announcedWake) {
      announcedWake = decision.wakeAt;
      log.warn(`${title} waits ${Math.round((decision.wakeAt! - time.now) / 1000)}s after a failed pod`);
    }
    return decision.wakeAt;
  }

  return {
    get workload() {
      return workload;
    },
    get startedAt() {
      return startedAt;
    },
    status() {
      const { kind, namespace, name } = workload;
      const pods = members.map(({ pod }) => pod.metadata.uid);
      return { kind, namespace, name, state, message, ended: isOver() && unfinished().length === 0, pods };
    },
    isIdle: () => unfinished().length === 0,
    update(next) {
      const shapeOf = ({ template, statefulSet, job }: Workload): unknown => [template, statefulSet, job];
      if (!isDeepStrictEqual(shapeOf(next), shapeOf(workload))) return false;
      workload = next;
      if (next.job) return true;
      const surplus = members.filter(({ slot }) => slot >= next.replicas);
      members = members.filter(({ slot }) => slot < next.replicas);
      stop(surplus);
      for (const { pod } of surplus) retire(pod);
      return true;
    },
    observe({ pod, stage }) {
      const member = members.find((each) => each.pod.metadata.uid === pod.metadata.uid);
      if (!member) return;
      member.status = pod.status;
      if (stage === 'finished') member.finishedAt ??= clock.monotonic();
    },
    sync() {
      if (workload.job && startedAt !== undefined && isOver()) return undefined;
      const now = clock.monotonic();
      message = undefined;
      startedAt ??= now;
      if (workload.job) return syncJob({ now, startedAt });
      const decision = decideReplicas(workload, members);
      state = decision.state;
      decision.create.forEach(create);
      return undefined;
    },
    hold(held, why) {
      if (held === 'failed' && state !== 'failed') log.warn(`${title} is not started: ${why}`);
      [state, message] = [held, why];
    },
    stop: () => stop(),
    remove() {
      stop();
      for (const { pod } of members) retire(pod);
    },
  };
}
