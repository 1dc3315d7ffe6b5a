import {
  contain,
  messageOf,
  retryDelay,
  sleep,
  withDeadline,
  type Clock,
  type Log,
  type PodView,
  type StatusSink,
} from '@podwright/contracts';

const PUBLISH_DEADLINE_MS = 60_000;
const LONGEST_RETRY_MS = 5000;

/** Publishes one pod's statuses to one sink: a call at a time, always with the newest version. */
export interface Delivery {
  offer(view: PodView): void;
  /** Resolves once the sink has taken all that it was offered, or never will. */
  drained(): Promise<void>;
  /** Lets the last version have one more try, then tells the sink to forget the pod. */
  close(): Promise<void>;
}

interface DeliveryOptions {
  clock: Clock;
  log: Log;
  signal: AbortSignal;
  /** The closing of an earlier pod with the same UID. */
  after?: Promise<unknown>;
}

export function createDelivery(sink: StatusSink, { clock, log, signal, after }: DeliveryOptions): Delivery {
  let newest: PodView | undefined;
  let taken: PodView | undefined;
  let publishing: Promise<void> | undefined;
  let closed = false;

  async function publishNewest(): Promise<void> {
    await after;
    for (let failures = 0; newest && newest !== taken && !signal.aborted;) {
      const view = newest;
      const isLastTry = closed;
      try {
        await withDeadline({ clock, ms: PUBLISH_DEADLINE_MS, signal, what: 'publishing a status' }, (inner) =>
          sink.publish(view, inner),
        );
        taken = view;
        failures = 0;
      } catch (error) {
        if (isLastTry || signal.aborted) break;
        if (++failures === 3) log.warn('a status sink keeps failing', fieldsOf(view, error));
        await sleep(clock, retryDelay(failures, LONGEST_RETRY_MS), signal).catch(() => {});
      }
    }
    publishing = undefined;
  }

  return {
    offer(view) {
      newest = view;
      publishing ??= publishNewest();
    },
    drained: async () => publishing,
    async close() {
      closed = true;
      await (publishing ?? after);
      const last = newest;
      if (!last) return;
      const onError = (error: unknown): void => log.warn('a status sink failed to forget a pod', fieldsOf(last, error));
      contain(() => sink.forget?.(last.pod.metadata), onError);
    },
  };
}

function fieldsOf({ pod: { metadata } }: PodView, error: unknown): Record<string, string> {
  return { pod: `${metadata.namespace}/${metadata.name}`, error: messageOf(error) };
}
