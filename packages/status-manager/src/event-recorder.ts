import {
  contain,
  messageOf,
  silentLog,
  systemClock,
  type Clock,
  type EventSink,
  type Log,
  type Pod,
  type PodEvent,
  type RecordEvent,
} from '@podwright/contracts';
import { containersOf, formatTimestamp } from '@podwright/pod-model';

/** Past this many messages with one reason, such as a probe's that prints the time, they are counted as one event. */
const MESSAGES_PER_REASON = 10;
/** A reason that has been quiet for this long starts afresh. */
const SERIES_MS = 600_000;
const LONGEST_MESSAGE = 1024;

export interface EventRecorderOptions {
  sinks: EventSink[];
  nodeName: string;
  clock?: Clock;
  log?: Log;
}

export interface EventRecorder {
  record: RecordEvent;
  /** Drops what is kept to count the pod's repeats. */
  forget(uid: string): void;
}

interface Series {
  lastAt: number;
  byMessage: Map<string | undefined, { name: string; count: number; firstTimestamp: string }>;
}

/** Turns occurrences into Events, a repeat raising the count of the first. */
export function createEventRecorder(options: EventRecorderOptions): EventRecorder {
  const { sinks, nodeName, clock = systemClock, log = silentLog } = options;
  const pods = new Map<string, Map<string, Series>>();
  let lastStamp = 0n;

  // The kubelet's form: the pod's name and the time in nanoseconds, which makes events sort by name.
  function nameFor(pod: Pod): string {
    const stamp = BigInt(Math.floor(clock.now())) * 1_000_000n;
    lastStamp = stamp > lastStamp ? stamp : lastStamp + 1n;
    return `${pod.metadata.name.slice(0, 236).replace(/[.-]+$/, '')}.${lastStamp.toString(16)}`;
  }

  function seriesOf(uid: string, key: string): Series {
    const all = pods.get(uid) ?? new Map<string, Series>();
    const lastAt = clock.monotonic();
    const found = all.get(key);
    const series: Series =
      found && lastAt - found.lastAt < SERIES_MS ? { ...found, lastAt } : { lastAt, byMessage: new Map() };
    pods.set(uid, all.set(key, series));
    return series;
  }

  const record: RecordEvent = (pod, { type, reason, container, message: whole }) => {
    const { name, namespace, uid } = pod.metadata;
    const message = whole.length > LONGEST_MESSAGE ? `${whole.slice(0, LONGEST_MESSAGE - 1)}…` : whole;
    const { byMessage } = seriesOf(uid, `${type} ${reason} ${container}`);
    const combined = !byMessage.has(message) && byMessage.size >= MESSAGES_PER_REASON;
    const key = combined ? undefined : message;
    const now = formatTimestamp(clock.now());
    const seen = byMessage.get(key) ?? { name: nameFor(pod), count: 0, firstTimestamp: now };
    byMessage.set(key, seen);

    const field = containersOf(pod).find((candidate) => candidate.container.name === container)?.path[1];
    const event: PodEvent = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: seen.name, namespace },
      involvedObject: {
        apiVersion: 'v1',
        kind: 'Pod',
        name,
        namespace,
        uid,
        ...(field && { fieldPath: `spec.${field}{${container}}` }),
      },
      type,
      reason,
      message: combined ? `(combined from similar events): ${message}` : message,
      count: ++seen.count,
      firstTimestamp: seen.firstTimestamp,
      lastTimestamp: now,
      source: { component: 'kubelet', host: nodeName },
    };
    const onError = (error: unknown): void => log.error('an event sink failed', { error: messageOf(error) });
    for (const sink of sinks) contain(() => sink.publish(event), onError);
  };

  return { record, forget: (uid) => void pods.delete(uid) };
}
