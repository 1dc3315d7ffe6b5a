import { messageOf, sleep, type PluginHost } from '@podwright/contracts';

const RETRY_MS = 10_000;

/** Runs rounds until the agent stops. Each resolves to the wait before the next, and one that fails is logged. */
export async function repeat(
  { clock, log, signal }: PluginHost,
  { what, firstMs }: { what: string; firstMs: number },
  round: () => Promise<number>,
): Promise<void> {
  for (let waitMs = firstMs; !signal.aborted;) {
    try {
      await sleep(clock, waitMs, signal);
      waitMs = await round();
    } catch (error) {
      if (!signal.aborted) log.warn(`${what} failed: ${messageOf(error)}`);
      waitMs = RETRY_MS;
    }
  }
}
