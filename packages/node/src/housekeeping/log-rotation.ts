import { PodwrightError, repeat, type Plugin, type PluginHost } from '@podwright/contracts';
import { containerStatusesOf, instanceIdOf } from '@podwright/pod-model';
import { listPods } from '../list-pods';
import { attempt } from './attempt';
import { rotateIfFull } from './rotate';

export interface LogRotationOptions {
  /** Defaults to 10 MiB. */
  maxBytes?: number;
  /** For each instance, with the one being written. At least 2, and 5 by default. */
  maxFiles?: number;
  /** Defaults to 10 s. */
  periodMs?: number;
}

/** By the ID of each running instance, the file that it writes, if any. */
type LogFiles = Map<string, string | undefined>;

/** Bounds the log files of running containers. It does nothing on a runtime that cannot reopen a log. */
export function logRotation(options: LogRotationOptions = {}): Plugin {
  const { maxBytes = 10 * 2 ** 20, maxFiles = 5, periodMs = 10_000 } = options;
  if (!(maxBytes > 0 && maxFiles >= 2 && periodMs > 0)) {
    throw new PodwrightError(
      'invalid-config',
      `Log rotation needs a size and a period above zero and at least 2 files, and got ${maxBytes} bytes, ${periodMs} ms and ${maxFiles}.`,
    );
  }
  let rounds: Promise<void> | undefined;
  return {
    name: 'log-rotation',
    start(host) {
      const { runtime, clock } = host;
      if (!runtime.reopenLog) return;
      let files: LogFiles = new Map();
      rounds = repeat(host, { what: 'Log rotation', periodMs }, async () => {
        files = await findLogFiles(host, files);
        for (const [id, file] of files) {
          if (!file) continue;
          await attempt(host, `Rotating ${file}`, (signal) =>
            rotateIfFull({ file, maxBytes, maxFiles, now: clock.now(), reopen: () => runtime.reopenLog!(id, signal) }),
          );
        }
      });
    },
    stop: () => rounds,
  };
}

/** An instance's file never changes, so a node where nothing has started asks the runtime nothing. */
async function findLogFiles(host: PluginHost, known: LogFiles): Promise<LogFiles> {
  const running = host.pods
    .list()
    .flatMap(({ pod }) => containerStatusesOf(pod.status))
    .flatMap(({ state, containerID }) => (state.running && containerID ? [instanceIdOf(containerID)] : []));
  if (running.some((id) => !known.has(id))) {
    for (const { instances } of await listPods(host)) for (const { id, logFile } of instances) known.set(id, logFile);
  }
  return new Map(running.map((id) => [id, known.get(id)]));
}
