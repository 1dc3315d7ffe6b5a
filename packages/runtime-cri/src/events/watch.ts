import { hasCode, onAbort, retryDelay, sleep, withDeadline } from '@podwright/contracts';
import type { Deps } from '../deps';
import { followByListing, followContainerdEvents, followCriEvents, type EventSource, type OnChange } from './sources';

const ANSWER_TIMEOUT_MS = 10_000;
const MAX_RETRY_DELAY_MS = 500;

function sourcesFor(runtimeName: string, runtimeVersion: string): EventSource[] {
  if (runtimeName !== 'containerd') return [followCriEvents, followByListing];
  // 1.6 has no CRI events, and 1.7 gives each of them to just one of its subscribers.
  const isOld = /^v?1\./.test(runtimeVersion);
  return [...(isOld ? [] : [followCriEvents]), followContainerdEvents, followByListing];
}

/** Follows the best source that the daemon has, until the connection is lost. */
async function follow(deps: Deps, onChange: OnChange, signal: AbortSignal): Promise<void> {
  const { client, clock } = deps;
  const askVersion = (): Promise<{ runtimeName: string; runtimeVersion: string }> =>
    withDeadline({ clock, ms: ANSWER_TIMEOUT_MS, signal, what: 'The runtime' }, (inner) =>
      client.call('Version', {}, inner),
    );
  const { runtimeName, runtimeVersion } = await askVersion();
  for (const source of sourcesFor(runtimeName, runtimeVersion)) {
    const following = source(deps, onChange, signal).catch((error: unknown) => {
      if (!hasCode(error, 'unsupported')) throw error;
    });
    // A stream does not say when it is open, but it is by the time a later call is answered. A re-list then
    // covers what happened while nobody listened.
    await Promise.all([following, askVersion().then(() => onChange())]);
  }
}

/** Never rejects. Each new connection chooses its source anew, since the daemon may have been upgraded. */
export async function watch(deps: Deps, listener: OnChange, signal: AbortSignal): Promise<void> {
  const { clock } = deps;
  const onChange: OnChange = (uid) => {
    if (!signal.aborted) listener(uid);
  };
  for (let failures = 1; !signal.aborted; failures++) {
    const began = clock.monotonic();
    const connection = new AbortController();
    const unlisten = onAbort(signal, () => connection.abort());
    // The agent's health check reports a daemon that is down.
    await follow(deps, onChange, connection.signal).catch(() => {});
    connection.abort();
    unlisten();
    if (clock.monotonic() - began > MAX_RETRY_DELAY_MS) failures = 1;
    await sleep(clock, retryDelay(failures, MAX_RETRY_DELAY_MS), signal).catch(() => {});
  }
}
