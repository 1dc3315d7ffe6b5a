import type { Activity, Log, Pod, PodEvent, PodRef } from '@podwright/contracts';
import { createLog, drawFields, type Level } from '../output/agent-log';
import type { Screen } from '../output/screen';
import type { Notice } from './narrate';

/** Where a run tells what happens. Statuses and events are the facts; notices say the same in words. */
export interface Report {
  /** What the run says of itself. */
  readonly log: Log;
  status: (pod: Pod) => void;
  /** The pod has been taken away. */
  forget(pod: PodRef): void;
  event: (event: PodEvent) => void;
  notice: (pod: PodRef, notice: Notice) => void;
  line(pod: PodRef, container: string, line: string): void;
  observe(activity: Activity): void;
  /** Ends the drawing. Lines are still printed. */
  close(): void;
}

/** One object a line. Whatever is meant for people goes to standard error. */
export function jsonReport({ out, err, least }: { out: Screen; err: Screen; least: Level }): Report {
  return {
    log: createLog(least, (level, message, fields) => err.print([`${level}: ${message}`, ...drawFields(fields)])),
    status: (pod) => out.printJson({ type: 'status', pod }),
    event: (event) => out.printJson({ type: 'event', event }),
    line: ({ name, namespace }, container, line) =>
      out.printJson({ type: 'log', pod: name, namespace, container, line }),
    forget() {},
    notice() {},
    observe() {},
    close() {},
  };
}

const MAX_BACKLOG = 16 * 2 ** 20;

/**
 * Bounds what waits for a reader that has stopped. Containers' lines wait in their logs, but pods go on changing, so
 * what is said of them is dropped and counted.
 */
export function withBoundedBacklog(report: Report, screen: Screen): Report {
  let dropped = 0;
  const reportDropped = (): void => {
    report.log.warn(`Dropped ${dropped} statuses and events while nothing read them. Containers' lines are kept`);
    dropped = 0;
  };
  const bounded =
    <Arguments extends unknown[]>(write: (...given: Arguments) => void) =>
    (...given: Arguments): void => {
      if (screen.backlog < MAX_BACKLOG) write(...given);
      else if (dropped++ === 0) void screen.drained().then(reportDropped);
    };
  return { ...report, status: bounded(report.status), event: bounded(report.event), notice: bounded(report.notice) };
}
