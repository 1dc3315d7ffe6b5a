import { messageOf, type EventSink } from '@podwright/contracts';
import { createReconciler, hasStatus, pathIn, tolerate, type KubeClient, type Scope } from '@podwright/kube-client';
import type { NodeOptions } from '../options';
import { createEventQueue, type ClusterEvent, type Queued } from './event-queue';
import { createTokenBucket } from '../token-bucket';

/** Sends one event at a time, so that however many there are, no status waits behind them. */
export function createEventSink(client: KubeClient, scope: Scope, options: NodeOptions): Required<EventSink> {
  const { clock, log } = scope;
  const { eventsPerSecond = 50, eventBurst = 100 } = options;
  const bucket = createTokenBucket(clock, { burst: Math.max(1, eventBurst), perSecond: eventsPerSecond });
  const queue = createEventQueue(clock);
  let dropping = false;

  async function send({ event, isNew }: Queued): Promise<void> {
    const { metadata, count, message, lastTimestamp, source } = event;
    const body = { ...event, reportingComponent: source.component, reportingInstance: source.host };
    const create = (): Promise<unknown> =>
      client.request('POST', pathIn(metadata.namespace, 'events'), { body }).catch(tolerate(409));
    const update = (): Promise<unknown> =>
      client
        .request('PATCH', pathIn(metadata.namespace, 'events', metadata.name), {
          body: { count, message, lastTimestamp },
        })
        .catch(tolerate(404));
    // A create whose answer was lost has happened, and an old event has expired.
    const [likely, otherwise] = isNew ? [create, update] : [update, create];
    if (!(await likely())) await otherwise();
  }

  async function drain(): Promise<number | void> {
    for (;;) {
      const next = queue.next();
      if (next === undefined) dropping = false;
      if (typeof next !== 'object') return next;
      const waitMs = bucket.waitMs(1);
      if (waitMs > 0) return waitMs;
      bucket.take();
      try {
        await send(next);
      } catch (error) {
        // These would fail again, as in a namespace that is being deleted.
        if (!hasStatus(error, 400, 403, 404, 413, 422)) throw error;
        log.debug('An event was refused', { error: messageOf(error) });
      }
      queue.done(next);
    }
  }

  const reconciler = createReconciler(scope, { describe: () => 'send events', reconcile: drain });
  function publish(event: ClusterEvent): void {
    if (queue.add(event)) return void reconciler.wake('events');
    if (!dropping) log.warn('Dropping events: too many are waiting for the API server');
    dropping = true;
  }
  return { publish, publishNodeEvent: publish };
}
