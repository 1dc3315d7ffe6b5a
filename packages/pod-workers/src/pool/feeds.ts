import { isDeepStrictEqual } from 'node:util';
import { messageOf, type PodFeed, type PodManifest } from '@podwright/contracts';
import { API_SOURCE, FILE_SOURCE } from '@podwright/pod-model';
import type { WorkerDeps } from '../options';
import type { Dispatcher } from './dispatcher';
import { isLeaving, isUnconfirmed, offered, type Entry, type Offer } from './entry';
import { needsReplacing, withoutVolatileFields } from './pod-versions';
import { readManifest } from './read-manifest';
import { nameOf, type PodRegistry } from './registry';

interface FeedsOptions {
  deps: WorkerDeps;
  registry: PodRegistry;
  dispatcher: Dispatcher;
  hasKnownSource: (entry: Entry) => boolean;
  /** The source has given all that it has. */
  onReported: (source: string) => void;
}

/** Turns what sources give into the registry's entries: new pods, updates, replacements and removals. */
export interface Feeds {
  of: (source: string) => PodFeed;
  /** Takes the pods that waited for this one's UID or name. */
  onRemoved(entry: Entry): void;
  /** Takes no pod from here on. */
  close(): void;
}

export function createFeeds({ deps, registry, dispatcher, hasKnownSource, onReported }: FeedsOptions): Feeds {
  /** By `keyOf`: pods that wait for another with their UID to be removed, or for another source to give up their name. */
  const deferred = new Map<string, Offer>();
  /** By `keyOf`, or by source: the last warning, which a source that polls must not repeat. */
  const warnings = new Map<string, string>();
  let isClosed = false;

  const keyOf = ({ source, pod }: Pick<Entry, 'source' | 'pod'>): string => `${source} ${pod.metadata.uid}`;

  function isNewWarning(key: string, message: string): boolean {
    return warnings.get(key) !== message && Boolean(warnings.set(key, message));
  }

  function warn(offer: Offer, reason: string, message: string): void {
    if (!isNewWarning(keyOf(offer), message)) return;
    deps.log.warn(message, { pod: nameOf(offer.pod), source: offer.source });
    deps.recordEvent(offer.pod, { type: 'Warning', reason, message });
  }

  /** The pod of another source that has this one's UID or name, and keeps it. */
  function rivalOf({ pod, source }: Offer): Entry | undefined {
    const isRival = (other: Entry): boolean =>
      other.source !== undefined &&
      other.source !== source &&
      hasKnownSource(other) &&
      (!isLeaving(other) || deferred.has(keyOf(other)));
    const same = registry.get(pod.metadata.uid);
    if (same) return isRival(same) ? same : undefined;
    // Whoever may create pods in a cluster must not be able to keep a static pod from running.
    return registry
      .namesakes(pod)
      .find((other) => isRival(other) && !(source === FILE_SOURCE && other.source === API_SOURCE));
  }

  function mustReplace(entry: Entry, { pod, source, invalid }: Offer): boolean {
    if (source === API_SOURCE || entry.isFromRuntime) return false;
    // A static pod's UID follows its content, so its checkpoint can differ only by another release's defaults.
    if (source === FILE_SOURCE && isUnconfirmed(entry)) return false;
    const wasRejected = entry.state === 'active' && entry.wasRejected;
    if (wasRejected && (entry.invalid !== invalid || !isDeepStrictEqual(entry.pod.spec, pod.spec))) return true;
    return needsReplacing(entry.pod, pod);
  }

  function put(offer: Offer): void {
    const { pod, source, invalid } = offer;
    const { uid } = pod.metadata;
    if (isClosed) return;
    const entry = registry.get(uid);
    const rival = rivalOf(offer);
    if (rival || (entry && isLeaving(entry))) {
      deferred.set(keyOf(offer), offer);
      if (rival && !isUnconfirmed(rival))
        warn(offer, 'DuplicatePod', `a pod is not started: the source ${rival.source} already gives one of this name`);
      return;
    }
    deferred.delete(keyOf(offer));

    // A mistake in a new version must not cost the pod that runs.
    if (invalid && entry && entry.pod.spec.containers.length > 0 && !entry.isFromRuntime) {
      warn(offer, 'InvalidPod', `a change to a pod is ignored: ${invalid}`);
      if (isUnconfirmed(entry)) accept(entry, { source, pod: entry.pod });
    } else if (entry && (mustReplace(entry, offer) || (invalid && entry.isFromRuntime))) {
      deferred.set(keyOf(offer), offer);
      dispatcher.remove(entry);
    } else {
      if (invalid && isNewWarning(keyOf(offer), invalid))
        deps.log.warn('a pod is rejected', { pod: nameOf(pod), source, error: invalid });
      if (!invalid) warnings.delete(keyOf(offer));
      accept(entry, offer);
    }
  }

  function accept(entry: Parameters<typeof offered>[0], offer: Offer): void {
    const { pod, source } = offer;
    const isSame = entry && isDeepStrictEqual(withoutVolatileFields(entry.pod), withoutVolatileFields(pod));
    if (isSame && !isUnconfirmed(entry) && entry.source === source) return;
    registry.set(offered(entry, offer));
    for (const other of registry.namesakes(pod))
      if (other.source === source && !isLeaving(other)) dispatcher.remove(other);
    dispatcher.sync(pod.metadata.uid);
  }

  function withdraw(offer: Pick<Entry, 'source' | 'pod'>): void {
    deferred.delete(keyOf(offer));
    warnings.delete(keyOf(offer));
  }

  function read(source: string, manifest: PodManifest): Offer[] {
    try {
      return [readManifest(source, manifest)];
    } catch (cause) {
      const error = messageOf(cause);
      if (isNewWarning(`${source}: ${error}`, error))
        deps.log.error('a source gave something that is not a pod', { source, error });
      return [];
    }
  }

  /** Two pods of one list with the same UID or name would replace each other at each poll, so only the last counts. */
  function withoutDuplicates(offers: Offer[]): Offer[] {
    const byUid = new Map(offers.map((offer) => [offer.pod.metadata.uid, offer]));
    const byName = new Map([...byUid.values()].map((offer) => [nameOf(offer.pod), offer]));
    return offers.filter((offer) => {
      const { source, pod } = offer;
      if (byName.get(nameOf(pod)) === offer) return true;
      const message = 'a source gives two pods of one name or UID, and only the last is run';
      if (!pod.metadata.deletionTimestamp && isNewWarning(`${source}: ${nameOf(pod)}`, message))
        deps.log.warn(message, { pod: nameOf(pod), source });
      return false;
    });
  }

  const of = (source: string): PodFeed => ({
    put: (manifest) => read(source, manifest).forEach(put),
    remove(manifest) {
      for (const offer of read(source, manifest)) {
        withdraw(offer);
        const entry = registry.get(offer.pod.metadata.uid);
        if (!entry || (entry.source !== undefined && entry.source !== source && hasKnownSource(entry))) continue;
        // Its last version may carry a shorter grace period.
        const isNewer =
          offer.pod.metadata.deletionTimestamp && !offer.invalid && !isUnconfirmed(entry) && !entry.isFromRuntime;
        dispatcher.remove(isNewer ? { ...entry, pod: offer.pod } : entry);
      }
    },
    replace(manifests) {
      // When there is not room for all, the oldest are admitted.
      const created = ({ pod }: Offer): number => Date.parse(pod.metadata.creationTimestamp ?? '') || 0;
      const given = manifests.flatMap((manifest) => read(source, manifest));
      const offers = withoutDuplicates(given.sort((a, b) => created(a) - created(b)));
      const kept = new Set(offers.map(keyOf));
      const isGone = (known: Pick<Entry, 'source' | 'pod'>): boolean =>
        known.source === source && !kept.has(keyOf(known));
      [...deferred.values()].filter(isGone).forEach(withdraw);
      for (const entry of registry.all()) if (isGone(entry) && !isLeaving(entry)) dispatcher.remove(entry);
      offers.forEach(put);
      onReported(source);
      // What another source waited for may now be confirmed, or be on its way out.
      [...deferred.values()].filter((offer) => offer.source !== source).forEach(put);
    },
  });

  return {
    of,
    onRemoved(entry) {
      warnings.delete(keyOf(entry));
      const { uid } = entry.pod.metadata;
      const waiting = [...deferred.values()].filter(
        ({ pod }) => pod.metadata.uid === uid || nameOf(pod) === nameOf(entry.pod),
      );
      // The source that had the pod comes first.
      const rank = ({ source }: Offer): number => (source === entry.source ? 0 : 1);
      waiting.sort((a, b) => rank(a) - rank(b)).forEach(put);
    },
    close() {
      isClosed = true;
      deferred.clear();
    },
  };
}
