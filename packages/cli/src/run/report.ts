import type { Activity, Log, Pod, PodEvent, PodRef } from '@podwright/contracts';
import { createLog, drawFields, type Level } from '../output/agent-log';
import type { Screen } from '../output/screen';
import type { Notice } from './narrate';

/** Where a run tells what happens. Statuses and events are the facts; notices say the same in words. */
export interface Report {
  /** What the run says of itself. */
  readonly log: Log;
  status(pod: Pod): void;
  event(event: PodEvent): void;
  notice(pod: PodRef, notice: Notice): void;
  line(pod: PodRef, container: string, line: string): void;
  observe(activity: Activity): void;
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
    notice() {},
    observe() {},
    close() {},
  };
}
