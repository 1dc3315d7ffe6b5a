import { isDeepStrictEqual } from 'node:util';
import { messageOf, type Pod, type Rejection } from '@podwright/contracts';
import { hasEnded } from '@podwright/pod-model';
import type { Surroundings } from '../options';
import { createWorker, type Worker } from '../worker/worker';
import { essenceOf } from './essence';
import type { Entry, Roster } from './roster';

interface DispatcherOptions {
  around: Surroundings;
  roster: Roster;
  signal: AbortSignal;
  /** Whether a source of this agent will say what is to become of the entry. */
  isAnswerable: (entry: Entry) => boolean;
  /** Whether pods that only the checkpoint knows are to be supervised yet. */
  isOffline: () => boolean;
  onGone: (entry: Entry) => void;
}

interface Progress {
  isBusy?: boolean;
  reviewed?: Pod;
  handed?: Pod;
}

const UNSEEN = { report() {}, forget() {}, withdrawal: async () => {} };

/** Returns the function that takes an entry as far as it can go: reviewed, admitted, and in the hands of a worker. */
export function createDispatcher(options: DispatcherOptions): (entry: Entry) => void {
  const { around, roster, signal, isAnswerable, isOffline } = options;
  const { policies, checkpoints, status } = around;
  const progress = new WeakMap<Entry, Progress>();
  let admissions: Promise<unknown> = Promise.resolve();

  const isLeaving = ({ pod, dismissal }: Entry): boolean =>
    Boolean(dismissal ?? pod.metadata.deletionTimestamp) || hasEnded(pod.status);

  /** Two pods with one name would fight over host ports and data, so the old one stops first. */
  const hasPredecessor = (entry: Entry): boolean =>
    roster.namesakes(entry).some((other) => {
      const isOnItsWayOut = other.dismissal !== undefined || (other.knownFrom !== 'source' && isAnswerable(other));
      return isOnItsWayOut && (!other.worker || other.worker.holding() !== undefined);
    });

  function mustWait(entry: Entry): boolean {
    if (entry.worker || entry.dismissal) return false;
    if (entry.knownFrom !== 'source') return entry.knownFrom === 'runtime' || !isOffline();
    return !entry.adopted && !isLeaving(entry) && hasPredecessor(entry);
  }

  function admit(entry: Entry): Promise<Rejection | undefined> {
    const turn = admissions.then(async () => {
      const rejection = await policies.admit?.({
        pod: entry.pod,
        admitted: roster.admitted(),
        source: entry.source,
        signal,
      });
      entry.admitted = !rejection;
      return rejection;
    });
    admissions = turn.catch(() => {});
    return turn;
  }

  function employ(entry: Entry, pod: Pod, rejection: Rejection | undefined): Worker {
    const { uid } = pod.metadata;
    // What the runtime alone knows of a pod is no pod to show anyone.
    const isShown = entry.knownFrom !== 'runtime';
    const advanceNamesakes = (): void => roster.namesakes(entry).forEach(advance);
    async function leave(): Promise<void> {
      status.forget(uid);
      await checkpoints?.drop(uid);
      advanceNamesakes();
      options.onGone(entry);
    }
    return createWorker(isShown ? around : { ...around, status: UNSEEN, checkpoints: undefined, recordEvent() {} }, {
      pod,
      rejection,
      source: entry.source ?? '',
      standing:
        entry.knownFrom === 'checkpoint' ? 'unconfirmed' : entry.adopted || pod.status?.startTime ? 'adopted' : 'new',
      onStopped: advanceNamesakes,
      onGone: () => void leave(),
    });
  }

  async function handOver(entry: Entry, own: Progress): Promise<void> {
    while (own.handed !== entry.pod && !mustWait(entry)) {
      const { pod, knownFrom, source = '' } = entry;
      const isNews = !own.reviewed || !isDeepStrictEqual(own.reviewed.metadata.annotations, pod.metadata.annotations);
      if (isNews && knownFrom !== 'runtime') await policies.review?.(pod);
      own.reviewed = pod;
      const needsAdmission = !entry.worker && !entry.adopted && !entry.admitted && !isLeaving(entry);
      const rejection = needsAdmission ? await admit(entry) : undefined;
      if (signal.aborted) return;
      // An older version must not be started, but a rejection stands whatever has changed since.
      if (pod !== entry.pod && !rejection) continue;

      if (knownFrom === 'source') checkpoints?.keep(source, essenceOf(pod));
      if (entry.worker) entry.worker.update(pod);
      else entry.worker = employ(entry, pod, rejection);
      if (entry.dismissal) entry.worker.dismiss(entry.dismissal.limitSeconds);
      own.handed = pod;
    }
  }

  function advance(entry: Entry): void {
    const own = progress.get(entry) ?? {};
    progress.set(entry, own);
    if (entry.dismissal) entry.worker?.dismiss(entry.dismissal.limitSeconds);
    if (own.isBusy || signal.aborted || own.handed === entry.pod || mustWait(entry)) return;
    own.isBusy = true;
    handOver(entry, own).then(
      () => {
        own.isBusy = false;
        advance(entry);
      },
      (error: unknown) => {
        own.isBusy = false;
        around.log.error('a pod could not be taken up', { uid: entry.pod.metadata.uid, error: messageOf(error) });
      },
    );
  }

  return advance;
}
