import type { Clock, NodeEvent, PodEvent } from '@podwright/contracts';
import { createTokenBucket, type TokenBucket } from '../token-bucket';

const MAX_QUEUED = 2000;
const MAX_QUEUED_PER_POD = 100;
const POD_LIMIT = { burst: 50, perSecond: 1 / 30 };
/** Repeats may not spend a pod's last tokens: a probe that fails each second must not hide the kill that follows. */
const RESERVED_FOR_NEW_EVENTS = 25;

export type ClusterEvent = PodEvent | NodeEvent;

export interface Queued {
  event: ClusterEvent;
  /** Whether the API server has yet to hear of it. */
  isNew: boolean;
}

/** Events in the order they came, but for those that wait for their pod's rate limit. A repeat takes its event's place. */
export interface EventQueue {
  /** False if it had to be dropped. */
  add(event: ClusterEvent): boolean;
  /** The first that may go now; or how long until one may; or nothing, if it is empty. */
  next(): Queued | number | undefined;
  /** It needs no more sending. A repeat that came meanwhile stays. */
  done(queued: Queued): void;
}

interface PodLimit {
  bucket: TokenBucket;
  queued: number;
}

export function createEventQueue(clock: Clock): EventQueue {
  const queue = new Map<string, Queued>();
  const limits = new Map<string, PodLimit>();
  const keyOf = ({ metadata }: ClusterEvent): string => `${metadata.namespace}/${metadata.name}`;

  function limitOf({ involvedObject: { uid } }: ClusterEvent): PodLimit {
    const limit = limits.get(uid) ?? { bucket: createTokenBucket(clock, POD_LIMIT), queued: 0 };
    limits.set(uid, limit);
    return limit;
  }

  return {
    add(event) {
      const before = queue.get(keyOf(event));
      if (!before) {
        if (queue.size >= MAX_QUEUED || limitOf(event).queued >= MAX_QUEUED_PER_POD) return false;
        limitOf(event).queued++;
      }
      queue.set(keyOf(event), { event, isNew: before?.isNew ?? event.count === 1 });
      return true;
    },
    next() {
      let soonestMs: number | undefined;
      for (const queued of queue.values()) {
        const waitMs = limitOf(queued.event).bucket.waitMs(queued.isNew ? 1 : RESERVED_FOR_NEW_EVENTS + 1);
        if (waitMs === 0) return queued;
        soonestMs = Math.min(waitMs, soonestMs ?? Infinity);
      }
      // A full bucket is as good as a new one, so nothing needs to tell of a pod's end.
      for (const [uid, { bucket, queued }] of limits) {
        if (queued === 0 && bucket.waitMs(POD_LIMIT.burst) === 0) limits.delete(uid);
      }
      return soonestMs;
    },
    done({ event }) {
      const limit = limitOf(event);
      const newest = queue.get(keyOf(event))?.event;
      limit.bucket.take();
      queue.delete(keyOf(event));
      if (newest && newest !== event) queue.set(keyOf(event), { event: newest, isNew: false });
      else limit.queued--;
    },
  };
}
