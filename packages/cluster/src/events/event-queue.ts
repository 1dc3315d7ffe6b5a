import type { Clock, PodEvent } from '@podwright/contracts';
import { createTokenBucket, type TokenBucket } from './token-bucket';

const MOST_QUEUED = 2000;
const MOST_QUEUED_FOR_A_POD = 100;
const POD_LIMIT = { burst: 50, perSecond: 1 / 30 };
/** Repeats may not spend a pod's last tokens: a probe that fails each second must not hide the kill that follows. */
const KEPT_FOR_NEWS = 25;

export interface Queued {
  event: PodEvent;
  /** Whether the API server has yet to hear of it. */
  isNews: boolean;
}

/** Events in the order they came, but for those that wait for their pod's rate limit. A repeat takes its event's place. */
export interface EventQueue {
  /** False if it had to be dropped. */
  add(event: PodEvent): boolean;
  /** The first that may go now; or how long until one may; or nothing, if it is empty. */
  next(): Queued | number | undefined;
  /** It needs no more sending. A repeat that came meanwhile stays. */
  done(queued: Queued): void;
}

interface Allowance {
  bucket: TokenBucket;
  queued: number;
}

export function createEventQueue(clock: Clock): EventQueue {
  const queue = new Map<string, Queued>();
  const allowances = new Map<string, Allowance>();
  const keyOf = ({ metadata }: PodEvent): string => `${metadata.namespace}/${metadata.name}`;

  function allowanceOf({ involvedObject: { uid } }: PodEvent): Allowance {
    const allowance = allowances.get(uid) ?? { bucket: createTokenBucket(clock, POD_LIMIT), queued: 0 };
    allowances.set(uid, allowance);
    return allowance;
  }

  return {
    add(event) {
      const before = queue.get(keyOf(event));
      if (!before) {
        if (queue.size >= MOST_QUEUED || allowanceOf(event).queued >= MOST_QUEUED_FOR_A_POD) return false;
        allowanceOf(event).queued++;
      }
      queue.set(keyOf(event), { event, isNews: before?.isNews ?? event.count === 1 });
      return true;
    },
    next() {
      let soonestMs: number | undefined;
      for (const queued of queue.values()) {
        const waitMs = allowanceOf(queued.event).bucket.waitMs(queued.isNews ? 1 : KEPT_FOR_NEWS + 1);
        if (waitMs === 0) return queued;
        soonestMs = Math.min(waitMs, soonestMs ?? Infinity);
      }
      // A full bucket is as good as a new one, so nothing needs to tell of a pod's end.
      for (const [uid, { bucket, queued }] of allowances) {
        if (queued === 0 && bucket.waitMs(POD_LIMIT.burst) === 0) allowances.delete(uid);
      }
      return soonestMs;
    },
    done({ event }) {
      const allowance = allowanceOf(event);
      const newest = queue.get(keyOf(event))?.event;
      allowance.bucket.take();
      queue.delete(keyOf(event));
      if (newest && newest !== event) queue.set(keyOf(event), { event: newest, isNews: false });
      else allowance.queued--;
    },
  };
}
