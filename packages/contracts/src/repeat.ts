import { sleep } from './clock';
import { messageOf } from './errors';
import type { PluginHost } from './host';

/**
 * Runs rounds that never overlap, `periodMs` apart, until the host's signal aborts. A round may resolve to another wait
 * for once. One that fails is logged.
 */
export async function repeat(
  { clock, log, signal }: Pick<PluginHost, 'clock' | 'log' | 'signal'>,
  { what, periodMs, firstMs = periodMs }: { what: string; periodMs: number; firstMs?: number },
  round: () => Promise<number | void>,
): Promise<void> {
  for (let waitMs = firstMs; !signal.aborted;) {
    try {
      await sleep(clock, waitMs, signal);
      waitMs = (await round()) ?? periodMs;
    } catch (error) {
      if (!signal.aborted) log.warn(`${what} failed: ${messageOf(error)}`);
      waitMs = periodMs;
    }
  }
}
