import {
  messageOf,
  onAbort,
  retryDelay,
  type Cancel,
  type Clock,
  type Log,
  type ObservedPod,
  type Runtime,
} from '@podwright/contracts';

/** The backstop for a hint that was lost. */
const RELIST_MS = 20_000;
const RELIST_WITHOUT_HINTS_MS = 1000;
const LONGEST_RETRY_MS = 2000;

interface RelistOptions {
  runtime: Runtime;
  clock: Clock;
  log: Log;
  signal: AbortSignal;
  onHint: (uid: string) => void;
  onRelist: (pods: ObservedPod[], runtimeName: string) => void;
}

/** Passes on the runtime's hints, and lists all that it holds: at first, now and then, and when anything may have changed. */
export function startRelisting({ runtime, clock, log, signal, onHint, onRelist }: RelistOptions): void {
  let runtimeName: string | undefined;
  let cancel: Cancel | undefined;
  let isListing = false;
  let isStale = false;
  let failures = 0;

  async function list(): Promise<void> {
    isStale = isListing;
    if (isListing || signal.aborted) return;
    isListing = true;
    cancel?.();
    let waitMs = runtime.watch ? RELIST_MS : RELIST_WITHOUT_HINTS_MS;
    try {
      const [pods, name] = await Promise.all([
        runtime.list({ signal }),
        runtimeName ?? runtime.info(signal).then((info) => info.name),
      ]);
      runtimeName = name;
      failures = 0;
      if (!signal.aborted) onRelist(pods, name);
    } catch (error) {
      if (++failures === 3 && !signal.aborted) log.warn('the runtime does not answer', { error: messageOf(error) });
      waitMs = retryDelay(failures, LONGEST_RETRY_MS);
    }
    isListing = false;
    if (!signal.aborted) cancel = clock.after(isStale && failures === 0 ? 0 : waitMs, () => void list());
  }

  onAbort(signal, () => cancel?.());
  runtime.watch?.((uid) => (uid === undefined ? void list() : onHint(uid)), signal);
  void list();
}
