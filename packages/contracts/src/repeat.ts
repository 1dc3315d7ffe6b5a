import { sleep } from './clock';
import { messageOf } from './errors';
import type { PluginHost } from './host';

export interface RepeatOptions {
  /** Names the work in the log. */
  what: string;
  periodMs: number;
  firstMs?: number;
  retryMs?: number;
}

/**
 * Runs rounds that never overlap, until the host's signal aborts. The first begins after `firstMs`, and each other one
 * `periodMs` after the last, unless that returns a delay of its own. One that fails is logged, and followed by `retryMs`.
 */
export async function repeat(
  { clock, log, signal }: Pick<PluginHost, 'clock' | 'log' | 'signal'>,
  { what, periodMs, firstMs = periodMs, retryMs = periodMs }: RepeatOptions,
  round: () => Promise<number | void>,
): Promise<void> {
  for (let waitMs = firstMs; !signal.aborted;) {
    try {
      await sleep(clock, waitMs, signal);
      waitMs = (await round()) ?? periodMs;
    } catch (error) {
      if (!signal.aborted) log.warn(`${what} failed: ${messageOf(error)}`);
      waitMs = retryMs;
    }
  }
}
