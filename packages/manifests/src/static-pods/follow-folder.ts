import { resolve } from 'node:path';
import { messageOf, onAbort, type Cancel, type PluginHost, type PodFeed } from '@podwright/contracts';
import { createLedger } from './ledger';
import { readFolder } from './read-folder';
import { createReporter } from './reporter';
import { SOURCE } from './static-pod';
import { watchPath } from './watch-path';

/** One save raises several events. */
const GATHER_MS = 20;

interface FollowOptions {
  path: string;
  rescanMs: number;
  feed: PodFeed;
  host: PluginHost;
}

/** Resolves after the first look at the folder, and goes on until the agent stops. */
export async function followFolder({ path, rescanMs, feed, host }: FollowOptions): Promise<void> {
  const { clock, log, signal } = host;
  const root = resolve(path);
  const inherited = host.pods.list().flatMap(({ source, pod: { status, ...pod } }) => (source === SOURCE ? pod : []));
  const ledger = createLedger({ nodeName: host.node.name, clock, log, inherited });
  const report = createReporter(feed, host, inherited);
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
    unwatch = watchPath(root, () => scanIn(GATHER_MS));
    previous?.();
    try {
      const account = await ledger.update(await readFolder(root));
      await report(account);
      lastFault = undefined;
      scanIn(Math.min(account.againInMs, rescanMs));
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
