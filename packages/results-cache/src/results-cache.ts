import { messageOf, silentLog } from '@podwright/contracts';
import type { Log, ProbeKind, ResultChange, ResultsCache } from '@podwright/contracts';

export interface ResultsCacheOptions {
  /** Told of subscribers that throw or reject. */
  log?: Log;
}

interface Subscription {
  subscriber: (change: ResultChange) => void | Promise<void>;
}

export function createResultsCache({ log = silentLog }: ResultsCacheOptions = {}): ResultsCache {
  const instances = new Map<string, Partial<Record<ProbeKind, ResultChange>>>();
  const subscriptions = new Set<Subscription>();
  const undelivered: { subscription: Subscription; change: ResultChange }[] = [];

  const logFailure = (error: unknown): void =>
    log.warn('A probe result subscriber failed', { error: messageOf(error) });

  function publish(change: ResultChange): void {
    const delivering = undelivered.length > 0;
    for (const subscription of subscriptions) undelivered.push({ subscription, change });
    // A change that a subscriber sets waits its turn, or later subscribers would see the two out of order.
    if (delivering) return;
    for (const next of undelivered) {
      if (!subscriptions.has(next.subscription)) continue;
      try {
        const pending = next.subscription.subscriber(next.change);
        if (pending instanceof Promise) pending.catch(logFailure);
      } catch (error) {
        logFailure(error);
      }
    }
    undelivered.length = 0;
  }

  return {
    get: (instanceId, kind) => instances.get(instanceId)?.[kind],
    set(change) {
      const results = instances.get(change.instanceId) ?? {};
      if (results[change.kind]?.result === change.result) return;
      results[change.kind] = change;
      instances.set(change.instanceId, results);
      publish(change);
    },
    delete(instanceId) {
      instances.delete(instanceId);
    },
    subscribe(subscriber) {
      const subscription = { subscriber };
      subscriptions.add(subscription);
      return () => void subscriptions.delete(subscription);
    },
  };
}
