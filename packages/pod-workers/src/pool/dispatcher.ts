import { isDeepStrictEqual } from 'node:util';
import { messageOf, onAbort, type Eviction, type Pod, type Rejection } from '@podwright/contracts';
import { containersOf, containerStatusesOf, hasEnded } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import { savedRecords } from '../state/record-store';
import { withAllocatedResources } from '../state/resources';
import { restore } from '../state/restore';
import { createWorker, type Worker } from '../worker/worker';
import { createAdmission } from './admission';
import {
  admissionBegun,
  decided,
  isLeaving,
  isUnconfirmed,
  removed,
  workerOf,
  workerStarted,
  type Entry,
  type EntryIn,
} from './entry';
import { withoutVolatileFields } from './pod-versions';
import type { PodRegistry } from './registry';

/** Most pods are admitted sooner than this, and are spared a status that says only that they wait. */
const SHOW_WAITING_AFTER_MS = 100;

const NO_STATUS = { report() {}, forget() {}, withdrawal: async () => {} };

interface DispatcherOptions {
  deps: WorkerDeps;
  registry: PodRegistry;
  signal: AbortSignal;
  /** Whether a source of this agent will say what is to become of the entry. */
  hasKnownSource: (entry: Entry) => boolean;
  /** Until the runtime has been listed, a new pod cannot be told from one that runs already. */
  hasListed: () => boolean;
  /** Whether pods that only the checkpoint knows are to be supervised yet. */
  isOffline: () => boolean;
  /** Nothing is left of the pod. */
  onRemoved: (uid: string) => void;
}

/** Takes the registry's pods through review and admission, and gives each its worker. */
export interface Dispatcher {
  /** Takes the pod as far as it can go now. */
  sync: (uid: string) => void;
  remove: (entry: Entry, limitSeconds?: number) => void;
  evict: (uid: string, eviction: Eviction) => Promise<void>;
  /** Has the resizes that were refused asked for again, those of the most important pods first. */
  retryResizes: () => void;
}

export function createDispatcher(options: DispatcherOptions): Dispatcher {
  const { deps, registry, signal, hasKnownSource } = options;
  const { policies, checkpoints, status, clock } = deps;
  const admission = createAdmission(deps, {
    *[Symbol.iterator]() {
      for (const pod of registry.all().map(allocatedPod)) if (pod) yield pod;
    },
  });
  /** By UID: the annotations that the policies were last shown, and whether they are still at it. */
  const reviews = new Map<string, { annotations: unknown; underWay?: Promise<void> }>();
  /** By UID: who waits for a pod to have a worker. */
  const awaitingWorker = new Map<string, { eviction?: Eviction; resolve: (released?: Promise<void>) => void }[]>();

  const isEnding = ({ pod }: Entry): boolean =>
    Boolean(pod.metadata.deletionTimestamp) || hasEnded(pod.status) || isEvicted(pod);
  const isEvicted = ({ metadata }: Pod): boolean =>
    awaitingWorker.get(metadata.uid)?.some(({ eviction }) => eviction) ?? false;

  /** The pod with the share of the node that it holds, if any. The scheduler has given a removed pod's to another. */
  function allocatedPod(entry: Entry): Pod | undefined {
    if (entry.state === 'active' || entry.state === 'unconfirmed') return entry.worker.allocated();
    if (entry.state === 'decided' && entry.decision.kind === 'admitted') return entry.decision.pod;
    const isAdopted =
      entry.state === 'found' ? entry.wasAdmitted : entry.state === 'decided' && entry.decision.kind === 'adopted';
    if (!isAdopted || hasEnded(entry.pod.status)) return undefined;
    const { record } = restore(entry.pod, savedRecords(checkpoints)?.get(entry.pod.metadata.uid), clock.now());
    return record.termination?.stopped ? undefined : withAllocatedResources(entry.pod, record);
  }

  /** Two pods with one name would fight over host ports and data, so the old one stops first. */
  const hasPredecessor = ({ pod }: Entry): boolean =>
    registry.namesakes(pod).some((other) => {
      const mayBeLeaving = isLeaving(other) || (isUnconfirmed(other) && hasKnownSource(other));
      const worker = workerOf(other);
      return mayBeLeaving && (!worker || worker.allocated() !== undefined);
    });

  /** Has the policies review the pod's annotations if they are new. Returns the review that is under way, if any. */
  function review({ pod, isFromRuntime }: Entry): Promise<void> | undefined {
    const { uid, annotations } = pod.metadata;
    const last = reviews.get(uid);
    if (isFromRuntime || !policies.review) return undefined;
    if (last && (last.underWay || isDeepStrictEqual(last.annotations, annotations))) return last.underWay;
    const underWay = policies
      .review(pod)
      .catch(logFailure(uid))
      .then(() => {
        if (reviews.get(uid)?.underWay === underWay) reviews.set(uid, { annotations });
        sync(uid);
      });
    reviews.set(uid, { annotations, underWay });
    return underWay;
  }

  const logFailure = (uid: string) => (error: unknown) =>
    deps.log.error('a pod could not be taken up', { uid, error: messageOf(error) });

  function beginAdmission(entry: EntryIn<'pending'>): void {
    const { pod, source = '' } = entry;
    const { uid } = pod.metadata;
    const controller = new AbortController();
    registry.set(admissionBegun(entry, controller));
    // From here on, what a check sets in its plugin's state is stored.
    checkpoints?.keep(source, withoutVolatileFields(pod));

    let waitingFor = "the node's admission checks";
    let isShown = false;
    const onWaiting = (message: string): void => {
      waitingFor = message;
      if (isShown) reportWaiting(pod, source, waitingFor);
    };
    const cancel = clock.after(SHOW_WAITING_AFTER_MS, () => {
      // A pod that has run here before keeps the status that it has.
      isShown = !containerStatusesOf(pod.status).some(({ containerID }) => containerID);
      onWaiting(waitingFor);
    });
    const unlisten = onAbort(signal, () => controller.abort());
    const end = (): void => [cancel, unlisten].forEach((undo) => undo());
    onAbort(controller.signal, end);

    function onVerdict(rejection: Rejection | undefined): Promise<void> | undefined {
      const current = registry.get(uid);
      if (current?.state !== 'admitting') return undefined;
      end();
      registry.set(decided(current, rejection ? { kind: 'rejected', rejection } : { kind: 'admitted', pod }));
      const released = rejection && whenReleased(uid);
      sync(uid);
      if (rejection) retryResizes();
      return released;
    }
    async function admit(): Promise<void> {
      await review(entry);
      if (!controller.signal.aborted)
        await admission.admitPod({ pod, source, signal: controller.signal, onWaiting, onVerdict });
    }
    admit().catch((error: unknown) => {
      if (!controller.signal.aborted) void onVerdict({ reason: 'UnexpectedAdmissionError', message: messageOf(error) });
    });
  }

  function reportWaiting(pod: Pod, source: string, waitingFor: string): void {
    const message = `Waiting for ${waitingFor}`;
    const waiting = { reason: 'WaitingForAdmission', message };
    status.report({
      pod,
      source,
      stage: 'active',
      startedAt: clock.now(),
      runtimeName: deps.runtimeName(),
      initialized: 0,
      containers: containersOf(pod).map(({ container }) => ({ name: container.name, waiting })),
      awaitingAdmission: message,
    });
  }

  function startWorker(entry: EntryIn<'found' | 'decided' | 'removed'>): void {
    const { pod, source = '', isFromRuntime } = entry;
    const { uid } = pod.metadata;
    const decision = entry.state === 'decided' ? entry.decision : undefined;
    const isNew = decision && decision.kind !== 'adopted' && !pod.status?.startTime;
    if (!isFromRuntime) checkpoints?.keep(source, withoutVolatileFields(pod));

    async function forget(): Promise<void> {
      status.forget(uid);
      await checkpoints?.drop(uid);
      reviews.delete(uid);
      options.onRemoved(uid);
    }
    const worker = createWorker(
      isFromRuntime ? { ...deps, status: NO_STATUS, checkpoints: undefined, recordEvent() {} } : deps,
      {
        // Resources that have changed since the pod was checked are a resize.
        pod: decision?.kind === 'admitted' ? decision.pod : pod,
        source,
        origin: entry.state === 'found' ? 'unconfirmed' : isNew ? 'new' : 'adopted',
        rejection: decision?.kind === 'rejected' ? decision.rejection : undefined,
        admitResize: admission.admitResize,
        onShareChanged() {
          for (const other of registry.namesakes(pod)) sync(other.pod.metadata.uid);
          retryResizes();
        },
        onRemoved: () => void forget(),
      },
    );
    registry.set(workerStarted(entry, worker));
    if (decision && !worker.has(pod)) worker.update(pod);
    if (entry.state === 'removed') worker.remove(entry.limitSeconds);
    for (const { eviction, resolve } of awaitingWorker.get(uid) ?? []) resolve(handOver(worker, eviction));
    awaitingWorker.delete(uid);
  }

  function handOver(worker: Worker, eviction: Eviction | undefined): Promise<void> {
    if (eviction) worker.evict(eviction);
    return worker.released;
  }

  function whenReleased(uid: string, eviction?: Eviction): Promise<void> {
    const worker = workerOf(registry.get(uid));
    if (worker) return handOver(worker, eviction);
    return new Promise((resolve) =>
      awaitingWorker.set(uid, [...(awaitingWorker.get(uid) ?? []), { eviction, resolve }]),
    );
  }

  function sync(uid: string): void {
    const entry = registry.get(uid);
    if (!entry || signal.aborted || !options.hasListed()) return;
    switch (entry.state) {
      case 'found': {
        const isDue = entry.wasAdmitted && !entry.isFromRuntime && (options.isOffline() || isEvicted(entry.pod));
        if (isDue && !review(entry)) startWorker(entry);
        return;
      }
      case 'pending':
      case 'admitting':
        if (entry.invalid || isEnding(entry)) {
          const rejection = entry.invalid && { reason: 'InvalidPod', message: entry.invalid };
          registry.set(decided(entry, rejection ? { kind: 'rejected', rejection } : { kind: 'ending' }));
          if (entry.state === 'admitting') entry.controller.abort();
          return sync(uid);
        }
        if (entry.state === 'pending' && !hasPredecessor(entry)) beginAdmission(entry);
        return;
      case 'decided':
      case 'removed':
        if (!review(entry)) startWorker(entry);
        return;
      case 'active':
      case 'terminating':
        // A worker that has stopped has dropped its checkpoint, which must not be made again.
        if (entry.worker.hasStopped() || entry.worker.has(entry.pod) || review(entry)) return;
        checkpoints?.keep(entry.source ?? '', withoutVolatileFields(entry.pod));
        return entry.worker.update(entry.pod);
      case 'unconfirmed':
        return;
    }
  }

  function retryResizes(): void {
    const waiting = registry.all().filter((entry) => workerOf(entry)?.hasRefusedResize());
    const priorityOf = ({ pod }: Entry): number => pod.spec.priority ?? 0;
    for (const entry of waiting.sort((a, b) => priorityOf(b) - priorityOf(a))) workerOf(entry)?.retryResize();
  }

  onAbort(signal, () => [...awaitingWorker.values()].flat().forEach(({ resolve }) => resolve()));

  return {
    sync,
    retryResizes,
    remove(entry, limitSeconds) {
      registry.set(removed(entry, limitSeconds));
      if (entry.state === 'admitting') entry.controller.abort();
      workerOf(entry)?.remove(limitSeconds);
      sync(entry.pod.metadata.uid);
      retryResizes();
    },
    async evict(uid, eviction) {
      const entry = registry.get(uid);
      // A pod that the agent has neither admitted nor been given is not its own to fail.
      const isOwn = entry && (entry.state !== 'found' || (entry.wasAdmitted && !entry.isFromRuntime));
      if (!isOwn || signal.aborted) return;
      const released = whenReleased(uid, eviction);
      sync(uid);
      await released;
    },
  };
}
