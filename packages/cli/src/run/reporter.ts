import { messageOf, withDeadline, type Plugin, type PluginHost, type Pod, type PodRef } from '@podwright/contracts';
import { linesOf } from '@podwright/control';
import { instanceIdOf } from '@podwright/pod-model';
import { isHelperPod } from '@podwright/stack';
import { containerRows } from '../output/pod-summary';
import { changeNotices, eventNotice, exitNotices, instancesOf, isAboutToStop, neverRan, startNotice } from './narrate';
import type { SeenInstance } from './narrate';
import type { Report } from './report';

export interface Reporter extends Plugin {
  /**
   * Resolves once all that has happened is reported, with the last line of each container that has exited. Pods that
   * go after this stay in the table, which is the run's last word.
   */
  flush(): Promise<void>;
}

interface ReportedInstance {
  containerID: string;
  logged: Promise<void>;
  exitReported: boolean;
}

interface PodReport {
  last?: Pod;
  /** By container, its newest instances. */
  instances: Map<string, ReportedInstance[]>;
  queue: Promise<void>;
}

// An exit is reported after the instance's last line, unless that takes longer than this.
const LAST_LINES_MS = 1000;
// An older instance leaves the status during a back-off, and comes back if the pod ends then. It is reported once.
const INSTANCES_KEPT = 3;

/** Follows pods, events and logs, and hands them to the report in the order that a reader expects. */
export function reporter(report: Report, drained: () => Promise<void>): Reporter {
  let host: PluginHost;
  let isEnding = false;
  const reports = new Map<string, PodReport>();
  const exitedLogs = new Set<Promise<void>>();

  const enqueue = (pod: PodRef, step: (state: PodReport) => void | Promise<void>): void => {
    const { uid } = pod;
    if (isHelperPod(pod)) return;
    const state: PodReport = reports.get(uid) ?? { instances: new Map(), queue: Promise.resolve() };
    reports.set(uid, state);
    state.queue = state.queue.then(() => step(state)).catch((error: unknown) => host.log.error(messageOf(error)));
  };

  const followLog = async (pod: Pod, { containerID, container }: SeenInstance): Promise<void> => {
    const { runtime, signal, log } = host;
    if (!runtime.logs) return;
    try {
      for await (const { line } of linesOf(runtime.logs(instanceIdOf(containerID), { follow: true, signal }))) {
        report.line(pod.metadata, container, line);
        await drained();
      }
    } catch (error) {
      if (!signal.aborted) log.warn(`The log of ${pod.metadata.name}/${container} broke off: ${messageOf(error)}`);
    }
  };

  const lastLines = async (logged: Promise<void>): Promise<void> => {
    exitedLogs.add(logged);
    void logged.then(() => exitedLogs.delete(logged));
    await withDeadline({ clock: host.clock, ms: LAST_LINES_MS, what: 'The log' }, () => logged).catch(() => {});
  };

  const reportStatus = async (state: PodReport, pod: Pod): Promise<void> => {
    for (const row of containerRows(pod)) {
      for (const seen of instancesOf(row.status)) {
        const instances = state.instances.get(row.name) ?? [];
        let known = instances.find(({ containerID }) => containerID === seen.containerID);
        if (!known) {
          if (!neverRan(seen)) report.notice(pod.metadata, startNotice(seen, row));
          known = { containerID: seen.containerID, logged: followLog(pod, seen), exitReported: false };
          state.instances.set(row.name, [...instances, known].slice(-INSTANCES_KEPT));
        }
        if (!seen.exit || known.exitReported) continue;
        known.exitReported = true;
        await lastLines(known.logged);
        const expected = !!pod.metadata.deletionTimestamp || (row.role === 'sidecar' && isAboutToStop(pod));
        for (const notice of exitNotices(row.name, seen.exit, expected)) report.notice(pod.metadata, notice);
      }
    }
    for (const notice of changeNotices(state.last, pod)) report.notice(pod.metadata, notice);
    report.status(pod);
    state.last = pod;
  };

  return {
    name: 'reporter',
    ownMembers: ['flush'],
    start(given) {
      host = given;
      host.pods.follow({
        changed: ({ pod }) => enqueue(pod.metadata, (state) => reportStatus(state, pod)),
        removed: ({ pod }) => enqueue(pod.metadata, () => void (isEnding || report.forget(pod.metadata))),
      });
    },
    eventSinks: [
      {
        publish: (event) =>
          enqueue(event.involvedObject, () => {
            report.event(event);
            const notice = eventNotice(event);
            if (notice) report.notice(event.involvedObject, notice);
          }),
      },
    ],
    observe: (activity) => report.observe(activity),
    async flush() {
      isEnding = true;
      await Promise.all([...reports.values()].map(({ queue }) => queue));
      await Promise.all(exitedLogs);
    },
  };
}
