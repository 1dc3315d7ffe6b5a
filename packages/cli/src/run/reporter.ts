import { messageOf, withDeadline, type Plugin, type PluginHost, type Pod } from '@podwright/contracts';
import { instanceIdOf } from '@podwright/pod-model';
import { linesOf } from '../output/log-lines';
import { containerRows } from '../output/pod-summary';
import { changeNotices, eventNotice, exitNotices, instancesOf, isWindingDown, neverRan, startNotice } from './narrate';
import type { SeenInstance } from './narrate';
import type { Report } from './report';

export interface Reporter extends Plugin {
  /** Resolves once all that has happened is reported, with the last line of each container that has exited. */
  settled(): Promise<void>;
}

interface Told {
  containerID: string;
  logged: Promise<void>;
  exitTold: boolean;
}

interface Story {
  last?: Pod;
  /** By container, its newest instances. */
  told: Map<string, Told[]>;
  queue: Promise<void>;
}

// An exit is told after the instance's last line, unless that takes longer than this.
const LAST_LINES_MS = 1000;
// A status shows the older of two instances no more during a back-off, and again once the pod ends in it.
const INSTANCES_KEPT = 3;

/** Follows pods, events and logs, and hands them to the report in the order that a reader expects. */
export function reporter(report: Report, drained: () => Promise<void>): Reporter {
  let host: PluginHost;
  const stories = new Map<string, Story>();
  const exitedLogs = new Set<Promise<void>>();

  const enqueue = (uid: string, step: (story: Story) => void | Promise<void>): void => {
    const story: Story = stories.get(uid) ?? { told: new Map(), queue: Promise.resolve() };
    stories.set(uid, story);
    story.queue = story.queue.then(() => step(story)).catch((error: unknown) => host.log.error(messageOf(error)));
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

  const tell = async (story: Story, pod: Pod): Promise<void> => {
    for (const row of containerRows(pod)) {
      for (const seen of instancesOf(row.status)) {
        const told = story.told.get(row.name) ?? [];
        let known = told.find(({ containerID }) => containerID === seen.containerID);
        if (!known) {
          if (!neverRan(seen)) report.notice(pod.metadata, startNotice(seen, row));
          known = { containerID: seen.containerID, logged: followLog(pod, seen), exitTold: false };
          story.told.set(row.name, [...told, known].slice(-INSTANCES_KEPT));
        }
        if (!seen.exit || known.exitTold) continue;
        known.exitTold = true;
        await lastLines(known.logged);
        const expected = !!pod.metadata.deletionTimestamp || (row.role === 'sidecar' && isWindingDown(pod));
        for (const notice of exitNotices(row.name, seen.exit, expected)) report.notice(pod.metadata, notice);
      }
    }
    for (const notice of changeNotices(story.last, pod)) report.notice(pod.metadata, notice);
    report.status(pod);
    story.last = pod;
  };

  return {
    name: 'reporter',
    start(given) {
      host = given;
      host.pods.follow({ changed: ({ pod }) => enqueue(pod.metadata.uid, (story) => tell(story, pod)) });
    },
    eventSinks: [
      {
        publish: (event) =>
          enqueue(event.involvedObject.uid, () => {
            report.event(event);
            const notice = eventNotice(event);
            if (notice) report.notice(event.involvedObject, notice);
          }),
      },
    ],
    observe: (activity) => report.observe(activity),
    async settled() {
      await Promise.all([...stories.values()].map(({ queue }) => queue));
      await Promise.all(exitedLogs);
    },
  };
}
