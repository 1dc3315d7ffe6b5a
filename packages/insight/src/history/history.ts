import { systemClock, type Plugin, type PluginHost, type PodView } from '@podwright/contracts';
import { isConditionTrue } from '@podwright/pod-model';
import type { Explanation, ProbeHistory } from './explanation';
import { describeFlapping } from './flapping';
import { readLastOutput } from './last-output';
import { createPodRecord, noteAttempt, noteEvent, noteStop, noteView, type PodRecord } from './pod-record';
import { readProbeLog } from './probe-log';
import { summarize } from './summary';

export interface History extends Plugin {
  /** Nothing if the agent has no pod with this UID. */
  explain: (uid: string) => Explanation | undefined;
  /** The `probes` of the pod's explanation, without the cost of the rest. */
  recentProbes: (uid: string) => ProbeHistory[];
}

/** An event or attempt may come just before its first status, or just after its last. It waits this long for a status. */
const UNCLAIMED_MS = 60_000;

/** Remembers what happened to each pod, within a fixed bound, for as long as the agent has the pod. */
export function history(): History {
  let clock = systemClock;
  const records = new Map<string, PodRecord>();
  const unclaimed = new Map<string, number>();

  function recordOf(uid: string): PodRecord {
    let record = records.get(uid);
    if (record) return record;
    for (const [stray, since] of unclaimed) {
      if (clock.monotonic() - since < UNCLAIMED_MS) break;
      forget(stray);
    }
    records.set(uid, (record = createPodRecord()));
    unclaimed.set(uid, clock.monotonic());
    return record;
  }

  function forget(uid: string): void {
    records.delete(uid);
    unclaimed.delete(uid);
  }

  function noteChange(host: PluginHost, view: PodView): void {
    const record = recordOf(view.pod.metadata.uid);
    noteView(record, view, clock.now());
    readLastOutput(host, view, record.lastOutput);
    unclaimed.delete(view.pod.metadata.uid);
  }

  return {
    name: 'history',
    ownMembers: ['explain', 'recentProbes'],
    start(host) {
      clock = host.clock;
      const changed = (view: PodView): void => noteChange(host, view);
      host.pods.list().forEach(changed);
      host.pods.follow({ changed, removed: ({ pod }) => forget(pod.metadata.uid) });
    },
    eventSinks: [{ publish: (event) => noteEvent(recordOf(event.involvedObject.uid), event, clock.now()) }],
    observe(activity) {
      if (activity.type === 'probe') noteAttempt(recordOf(activity.pod.uid), activity, clock.now());
      else if (activity.type === 'stop') noteStop(recordOf(activity.pod.uid), activity, clock.now());
    },
    explain(uid) {
      const record = records.get(uid);
      return record?.view && explain(record, record.view, clock.now());
    },
    recentProbes: (uid) => records.get(uid)?.probes.map(readProbeLog) ?? [],
  };
}

function explain(record: PodRecord, view: PodView, now: number): Explanation {
  const { metadata, status } = view.pod;
  const lastOutput = [...record.lastOutput].flatMap(([container, { lines }]) =>
    lines.length > 0 ? [{ container, lines }] : [],
  );
  return {
    pod: { name: metadata.name, namespace: metadata.namespace, uid: metadata.uid },
    at: now,
    phase: status.phase ?? 'Pending',
    ready: isConditionTrue(status, 'Ready'),
    summary: summarize(record, view, now),
    ...(describeFlapping(record, view, now) && { flapping: true }),
    ...(lastOutput.length > 0 && { lastOutput }),
    timeline: record.timeline.entries
      .map(({ topic, container, ...entry }) => (container === undefined ? entry : { ...entry, container }))
      .sort((a, b) => a.at - b.at),
    omitted: record.timeline.omitted,
    probes: record.probes.map(readProbeLog),
  };
}
