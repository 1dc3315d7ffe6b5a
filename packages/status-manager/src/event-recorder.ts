import {
  contain,
  messageOf,
  silentLog,
  systemClock,
  type Clock,
  type EventDetails,
  type EventSink,
  type Log,
  type NodeEvent,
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
  /** Records an event about the node, for the sinks that have `publishNodeEvent`. */
  recordNode: (details: Omit<EventDetails, 'container'>) => void;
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
  const nodeSeries = new Map<string, Series>();
  let lastStamp = 0n;

  // The kubelet's form: the object's name and the time in nanoseconds, which makes events sort by name.
  function nameFor(objectName: string): string {
    const stamp = BigInt(Math.floor(clock.now())) * 1_000_000n;
    lastStamp = stamp > lastStamp ? stamp : lastStamp + 1n;
    return `${objectName.slice(0, 236).replace(/[.-]+$/, '')}.${lastStamp.toString(16)}`;
  }

  function seriesOf(all: Map<string, Series>, { type, reason, container }: EventDetails): Series {
    const key = `${type} ${reason} ${container}`;
    const lastAt = clock.monotonic();
    const found = all.get(key);
    const series: Series =
      found && lastAt - found.lastAt < SERIES_MS ? { ...found, lastAt } : { lastAt, byMessage: new Map() };
    all.set(key, series);
    return series;
  }

  /** Counts one occurrence among an object's series. */
  function count(
    all: Map<string, Series>,
    { name, namespace }: PodEvent['metadata'],
    details: EventDetails,
  ): Omit<PodEvent, 'involvedObject'> {
    const { type, reason, message: whole } = details;
    const message = whole.length > LONGEST_MESSAGE ? `${whole.slice(0, LONGEST_MESSAGE - 1)}…` : whole;
    const { byMessage } = seriesOf(all, details);
    const combined = !byMessage.has(message) && byMessage.size >= MESSAGES_PER_REASON;
    const key = combined ? undefined : message;
    const now = formatTimestamp(clock.now());
    const seen = byMessage.get(key) ?? { name: nameFor(name), count: 0, firstTimestamp: now };
    byMessage.set(key, seen);
    return {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: seen.name, namespace },
      type,
      reason,
      message: combined ? `(combined from similar events): ${message}` : message,
      count: ++seen.count,
      firstTimestamp: seen.firstTimestamp,
      lastTimestamp: now,
      source: { component: 'kubelet', host: nodeName },
    };
  }

  const onError = (error: unknown): void => log.error('an event sink failed', { error: messageOf(error) });

  return {
    record(pod, details) {
      const { name, namespace, uid } = pod.metadata;
      const series = pods.get(uid) ?? new Map<string, Series>();
      pods.set(uid, series);
      const field = containersOf(pod).find(({ container }) => container.name === details.container)?.path[1];
      const fieldPath = field && { fieldPath: `spec.${field}{${details.container}}` };
      const event: PodEvent = {
        ...count(series, { name, namespace }, details),
        involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, ...fieldPath },
      };
      for (const sink of sinks) contain(() => sink.publish(event), onError);
    },
    recordNode(details) {
      const event: NodeEvent = {
        ...count(nodeSeries, { name: nodeName, namespace: 'default' }, details),
        // `kubectl describe node` finds the kubelet's events by a UID that is the node's name.
        involvedObject: { apiVersion: 'v1', kind: 'Node', name: nodeName, uid: nodeName },
      };
      for (const sink of sinks) contain(() => sink.publishNodeEvent?.(event), onError);
    },
    forget: (uid) => void pods.delete(uid),
  };
}
