// A pod's life in the pool. Each function here is one transition, and returns the entry that replaces the old one.
//
//   found ──────────▶ unconfirmed ──────────────┐
//     │ └───────────────────────────┐           ▼
//     └─▶ pending ─▶ admitting ─▶ decided ─▶ active        From any of these: removed ─▶ terminating
import type { Pod, Rejection } from '@podwright/contracts';
import type { Worker } from '../worker/worker';

/** A pod as one source gives it. */
export interface Offer {
  readonly pod: Pod;
  readonly source: string;
  /** Why it could not run. `pod` then has little more than its name. */
  readonly invalid?: string;
}

interface Known extends Omit<Offer, 'source'> {
  /** Unknown for a pod in the runtime that does not say where it came from. */
  readonly source?: string;
  /** Only the runtime has described it, which is enough to stop it but not to show it. */
  readonly isFromRuntime?: boolean;
}

export type Decision =
  /** It was on the node before, so it is not admitted again. */
  | { kind: 'adopted' }
  /** `pod` is the version that was checked. */
  | { kind: 'admitted'; pod: Pod }
  | { kind: 'rejected'; rejection: Rejection }
  /** It has ended, or is being deleted or evicted, so it needs no room. */
  | { kind: 'ending' };

export type Entry = Known &
  Readonly<
    /** In the checkpoint or the runtime, and no source has listed it yet. */
    | { state: 'found'; wasAdmitted: boolean }
    /** Supervised from the checkpoint, because its source is silent. */
    | { state: 'unconfirmed'; worker: Worker }
    /** Waits for the runtime's first list, or for its predecessor to stop. */
    | { state: 'pending' }
    | { state: 'admitting'; controller: AbortController }
    /** Gets its worker once the policies have reviewed its newest version. */
    | { state: 'decided'; decision: Decision }
    | { state: 'active'; worker: Worker; wasRejected: boolean }
    /** Is to be stopped and removed, and has no worker yet. `limitSeconds` caps its grace period. */
    | { state: 'removed'; limitSeconds?: number }
    | { state: 'terminating'; worker: Worker }
  >;

export type EntryIn<State extends Entry['state']> = Extract<Entry, { state: State }>;

const known = ({ pod, source, invalid, isFromRuntime }: Entry): Known => ({ pod, source, invalid, isFromRuntime });

export const workerOf = (entry: Entry | undefined): Worker | undefined =>
  entry && 'worker' in entry ? entry.worker : undefined;

export const isUnconfirmed = (entry: Entry): entry is EntryIn<'found' | 'unconfirmed'> =>
  entry.state === 'found' || entry.state === 'unconfirmed';

export const isLeaving = (entry: Entry): entry is EntryIn<'removed' | 'terminating'> =>
  entry.state === 'removed' || entry.state === 'terminating';

/** Its source lists it, for the first time or in a new version. */
export function offered(entry: Exclude<Entry, EntryIn<'removed' | 'terminating'>> | undefined, offer: Offer): Entry {
  if (!entry) return { ...offer, state: 'pending' };
  if (entry.state === 'unconfirmed') return { ...offer, state: 'active', worker: entry.worker, wasRejected: false };
  if (entry.state !== 'found') return { ...entry, ...offer };
  return entry.wasAdmitted
    ? { ...offer, state: 'decided', decision: { kind: 'adopted' } }
    : { ...offer, state: 'pending' };
}

/** The runtime has some of it, so it was admitted once. */
export function seenInRuntime(entry: Entry): Entry {
  if (entry.state === 'found') return { ...entry, wasAdmitted: true };
  return entry.state === 'pending' ? decided(entry, { kind: 'adopted' }) : entry;
}

export function admissionBegun(entry: EntryIn<'pending'>, controller: AbortController): Entry {
  return { ...known(entry), state: 'admitting', controller };
}

export function decided(entry: EntryIn<'pending' | 'admitting'>, decision: Decision): Entry {
  return { ...known(entry), state: 'decided', decision };
}

export function workerStarted(entry: EntryIn<'found' | 'decided' | 'removed'>, worker: Worker): Entry {
  switch (entry.state) {
    case 'found':
      return { ...known(entry), state: 'unconfirmed', worker };
    case 'decided':
      return { ...known(entry), state: 'active', worker, wasRejected: entry.decision.kind === 'rejected' };
    case 'removed':
      return { ...known(entry), state: 'terminating', worker };
  }
}

/** Its source has taken it away, or it is being replaced. */
export function removed(entry: Entry, limitSeconds?: number): Entry {
  const worker = workerOf(entry);
  return worker
    ? { ...known(entry), state: 'terminating', worker }
    : { ...known(entry), state: 'removed', limitSeconds };
}
