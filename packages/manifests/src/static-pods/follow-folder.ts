import { resolve } from 'node:path';
import { messageOf, onAbort, type Cancel, type PluginHost, type PodFeed } from '@podwright/contracts';
import { FILE_SOURCE } from '@podwright/pod-model';
import { createFileTracker } from './file-tracker';
import { readFolder } from './read-folder';
import { createReporter } from './reporter';
import { watchPath } from './watch-path';

/** One save raises several events. */
const DEBOUNCE_MS = 20;

interface FollowOptions {
  path: string;
  rescanMs: number;
  feed: PodFeed;
  host: PluginHost;
}

/** Resolves after the first scan, and goes on until the agent stops. */
export async function followFolder({ path, rescanMs, feed, host }: FollowOptions): Promise<void> {
  const { clock, log, signal } = host;
  const root = resolve(path);
  const restored = host.pods
    .list()
    .flatMap(({ source, pod: { status, ...pod } }) => (source === FILE_SOURCE ? pod : []));
  const tracker = createFileTracker({ nodeName: host.node.name, clock, log, restored });
  const report = createReporter(feed, host, restored);
  let lastFault: string | undefined;
  let timer: { at: number; cancel: Cancel } | undefined;
  let unwatch: Cancel | undefined;
  let scans = Promise.resolve();

  function scanIn(ms: number): void {
    const at = clock.monotonic() + ms;
    if (signal.aborted || (timer && timer.at <= at)) return;
    timer?.cancel();
    const cancel = clock.after(ms, () => {
      timer = undefined;
      scans = scans.then(scan);
    });
    timer = { at, cancel };
  }

  async function scan(): Promise<void> {
    if (signal.aborted) return;
    // Watched anew each time, as the folder may be another by now; and before it is read, so that nothing is missed.
    const previous = unwatch;
    unwatch = watchPath(root, () => scanIn(DEBOUNCE_MS));
    previous?.();
    try {
      const desired = await tracker.update(await readFolder(root));
      await report(desired);
      lastFault = undefined;
      scanIn(Math.min(desired.nextChangeInMs, rescanMs));
    } catch (error) {
      const fault = messageOf(error);
      if (fault !== lastFault)
        log.warn(`Cannot read the static pods in ${root}, so they run on as they were: ${fault}`);
      lastFault = fault;
      scanIn(rescanMs);
    }
  }

  onAbort(signal, () => {
    timer?.cancel();
    unwatch?.();
  });
  await (scans = scan());
}
