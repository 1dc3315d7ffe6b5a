import type { ObjectMeta, Pod, PodDirectory, PodView, StatusSink } from '@podwright/contracts';
import { createReconciler, hasStatus, type Scope } from '@podwright/kube-client';
import { API_SOURCE } from '@podwright/pod-model';
import { chooseMirrored, isCurrentMirror, isMirror, mirroredUid, mirrorOf } from './mirror';
import { keyOf, type PodStore } from './pod-store';
import { statusPatch } from './status-patch';
import { createStatusRate, isIntermediate } from './status-rate';

/** How often a status is sent as a change to one exact version, before a busy pod gets it regardless. */
const EXACT_ATTEMPTS = 3;
/** A writer that keeps undoing a status is answered no more often than this. */
const REPAIR_PERIOD_MS = 1000;
const ORPHAN_RECHECK_MS = 1000;

export interface Publisher extends Required<StatusSink> {
  /** The API server's pod of this name has changed. With no name, any may have. */
  recheck(key?: string): void;
}

export interface PublisherOptions {
  store: PodStore;
  pods: PodDirectory;
  /** Nothing until the Node is registered. */
  node: () => ObjectMeta | undefined;
}

interface Published {
  view: PodView;
  /** What the API server held once it had this view's status. It may store a status differently from how it got it. */
  stored?: Pod;
  repairedAt?: number;
  /** When the pod's next intermediate status may go. A newer one takes the place of one that waits. */
  sendAt?: number;
}

/** Keeps the API server's pods as the agent sees them: their statuses, their mirrors and their final deletion. */
export function createPublisher(scope: Scope, { store, pods, node }: PublisherOptions): Publisher {
  const { clock } = scope;
  // By name and then by UID, since a successor may arrive while its predecessor stops.
  const byName = new Map<string, Map<string, Published>>();
  const nextSendAt = createStatusRate(clock);
  const reconciler = createReconciler(scope, { describe: (key) => `publish the pod ${key}`, reconcile });

  async function reconcile(key: string): Promise<number | void> {
    if (!store.hasListed()) return;
    const pod = store.get(key);
    if (!pod || isMirror(pod)) return reconcileMirror(key, pod);
    const published = byName.get(key)?.get(pod.metadata.uid);
    if (!published) return;
    const { view } = published;
    const waitMs = await writeStatus(published, pod);
    if (waitMs === undefined && view.stage === 'finished' && pod.metadata.deletionTimestamp) await remove(pod);
    return waitMs;
  }

  async function reconcileMirror(key: string, mirror: Pod | undefined): Promise<number | void> {
    const locals = [...(byName.get(key)?.values() ?? [])].filter(({ view }) => view.source !== API_SOURCE);
    const published = chooseMirrored(locals, mirror);
    if (!published) {
      if (!mirror) return;
      // Its source may not have reported yet, and nothing tells when it does.
      return pods.isGone(mirroredUid(mirror)) ? remove(mirror) : ORPHAN_RECHECK_MS;
    }
    const { view } = published;
    if (mirror && isCurrentMirror(mirror, view)) return writeStatus(published, mirror);
    if (mirror) await remove(mirror);
    const owner = node();
    if (!owner || store.get(key)) return;
    published.stored = undefined;
    return writeStatus(published, await store.create(mirrorOf(view, owner), view.pod.metadata));
  }

  async function remove(pod: Pod): Promise<void> {
    const { deletionGracePeriodSeconds, finalizers = [] } = pod.metadata;
    const onlyFinalizersHoldIt = deletionGracePeriodSeconds === 0 && finalizers.length > 0;
    if (!onlyFinalizersHoldIt) await store.delete(pod);
  }

  async function writeStatus(published: Published, known: Pod): Promise<number | void> {
    const { view, stored, repairedAt = -Infinity } = published;
    if (stored?.metadata.resourceVersion === known.metadata.resourceVersion) return;
    const differs = statusPatch(known.status, view.pod.status) !== undefined;
    if (differs) {
      published.sendAt = isIntermediate(known, view.pod.status) ? (published.sendAt ?? nextSendAt()) : undefined;
      const repairAt = stored ? repairedAt + REPAIR_PERIOD_MS : -Infinity;
      const waitMs = Math.max(published.sendAt ?? -Infinity, repairAt) - clock.monotonic();
      if (waitMs > 0) return waitMs;
      if (stored) published.repairedAt = clock.monotonic();
    }
    published.sendAt = undefined;
    published.stored = differs ? await send(view, known) : known;
  }

  /** Naming the version makes the patch exact, and keeps one that was given up on from landing after a later one. */
  async function send(view: PodView, known: Pod): Promise<Pod | undefined> {
    let pod: Pod | undefined = known;
    for (let attempt = 1; pod; attempt++) {
      const patch = statusPatch(pod.status, view.pod.status);
      if (!patch) break;
      try {
        return await store.patchStatus(pod, patch, { exactly: attempt <= EXACT_ATTEMPTS });
      } catch (error) {
        if (!hasStatus(error, 404, 409, 422) || attempt > EXACT_ATTEMPTS) throw error;
        const found: Pod | undefined = await store.refresh(pod);
        if (found?.metadata.resourceVersion === pod.metadata.resourceVersion) throw error;
        pod = found;
      }
    }
    return pod;
  }

  return {
    publish(view) {
      const key = keyOf(view.pod.metadata);
      const { uid } = view.pod.metadata;
      const byUid = byName.get(key) ?? new Map<string, Published>();
      byName.set(key, byUid.set(uid, { view, sendAt: byUid.get(uid)?.sendAt }));
      return reconciler.wake(key);
    },
    forget(pod) {
      const key = keyOf(pod);
      byName.get(key)?.delete(pod.uid);
      if (byName.get(key)?.size === 0) byName.delete(key);
      void reconciler.wake(key);
    },
    recheck(key) {
      for (const each of key ? [key] : byName.keys()) void reconciler.wake(each);
    },
  };
}
