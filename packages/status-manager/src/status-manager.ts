import { isDeepStrictEqual } from 'node:util';
import {
  contain,
  messageOf,
  silentLog,
  systemClock,
  type Clock,
  type Log,
  type Pod,
  type PodDirectory,
  type PodFacts,
  type PodListener,
  type PodState,
  type PodStatus,
  type PodView,
  type StatusReporter,
  type StatusSink,
} from '@podwright/contracts';
import { createDelivery, type Delivery } from './delivery';
import { deriveStatus, type DeriveOptions } from './derive-status';

export interface StatusManagerOptions extends Pick<DeriveOptions, 'hostIps' | 'readiness'> {
  sinks: StatusSink[];
  /** Keeps each status for the next agent. A status is published only once it is kept. */
  state?: PodState<PodStatus>;
  clock?: Clock;
  log?: Log;
  /** Ends all deliveries. */
  signal?: AbortSignal;
}

export interface StatusManager extends StatusReporter, Omit<PodDirectory, 'isGone'> {
  /** Lists a pod with the status that `state` holds for it, and publishes nothing until it is reported. */
  recall(source: string, pod: Pod): void;
  /** Derives the status again from the last facts, for a readiness policy whose verdict has changed. */
  refresh(uid: string): void;
  /** Resolves once every sink has taken every status so far. */
  flush(): Promise<void>;
}

interface Entry {
  facts: PodFacts;
  deliveries: Delivery[];
  /** The newest version. It is listed and published when `stored` resolves. */
  derived?: PodView;
  stored?: Promise<void>;
  withdrawn?: boolean;
}

export function createStatusManager(options: StatusManagerOptions): StatusManager {
  const { sinks, state, hostIps, clock = systemClock, log = silentLog } = options;
  const signal = options.signal ?? new AbortController().signal;
  const entries = new Map<string, Entry>();
  const views = new Map<string, PodView>();
  const closing = new Map<string, Promise<unknown>>();
  const listeners = new Set<PodListener>();
  let version = 0;

  function notify(call: (listener: PodListener) => void): void {
    const onError = (error: unknown): void => log.error('a listener to pods failed', { error: messageOf(error) });
    for (const listener of [...listeners]) contain(() => call(listener), onError);
  }

  function derive(entry: Entry): void {
    const { facts, derived: last } = entry;
    const { pod, source, sandbox } = facts;
    const status = deriveStatus(facts, {
      now: clock.now(),
      hostIps,
      earlier: last ? [last.pod.status] : [state?.get(pod.metadata.uid) ?? {}, pod.status ?? {}],
      readiness(soFar, context) {
        const verdict = options.readiness?.(soFar, context) ?? soFar;
        entry.withdrawn = verdict.withdrawn;
        return verdict;
      },
    });
    const stage = facts.stage === 'stopped' ? 'terminating' : facts.stage;
    const view: PodView = { pod: { ...pod, status }, source, sandbox, stage, version: last?.version ?? 0 };
    if (isDeepStrictEqual(view, last)) return;

    view.version = ++version;
    entry.derived = view;
    entry.stored = Promise.all([entry.stored, state?.set(pod.metadata.uid, status)]).then(() => {
      if (signal.aborted) return;
      views.set(pod.metadata.uid, view);
      notify((listener) => listener.changed(view));
      for (const delivery of entry.deliveries) delivery.offer(view);
    });
  }

  async function delivered({ stored, deliveries }: Entry): Promise<void> {
    await stored;
    await Promise.all(deliveries.map((delivery) => delivery.drained()));
  }

  async function close(uid: string, entry: Entry | undefined): Promise<void> {
    await entry?.stored;
    const view = views.get(uid);
    views.delete(uid);
    if (view) notify((listener) => listener.removed?.(view));
    await Promise.all(entry?.deliveries.map((delivery) => delivery.close()) ?? []);
  }

  return {
    report(facts) {
      const { uid } = facts.pod.metadata;
      if (isDeepStrictEqual(facts, entries.get(uid)?.facts)) return;
      const entry = entries.get(uid) ?? {
        facts,
        deliveries: sinks.map((sink) => createDelivery(sink, { clock, log, signal, after: closing.get(uid) })),
      };
      entries.set(uid, Object.assign(entry, { facts }));
      derive(entry);
    },
    refresh(uid) {
      // A policy may ask from within its own call.
      queueMicrotask(() => {
        const entry = entries.get(uid);
        if (entry && !signal.aborted) derive(entry);
      });
    },
    async withdrawal(uid) {
      const entry = entries.get(uid);
      if (entry?.withdrawn) await delivered(entry);
    },
    forget(uid) {
      const closed: Promise<unknown> = close(uid, entries.get(uid)).then(
        () => closing.get(uid) === closed && closing.delete(uid),
      );
      closing.set(uid, closed);
      entries.delete(uid);
    },
    recall(source, pod) {
      const status = state?.get(pod.metadata.uid) ?? { phase: 'Pending' };
      views.set(pod.metadata.uid, { pod: { ...pod, status }, source, stage: 'active', version: ++version });
    },
    async flush() {
      await Promise.all([...[...entries.values()].map(delivered), ...closing.values()]);
    },
    list: () => [...views.values()],
    get: (uid) => views.get(uid),
    follow(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
