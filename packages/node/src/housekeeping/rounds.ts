import { messageOf, sleep, withDeadline, type PluginHost } from '@podwright/contracts';

const STEP_DEADLINE_MS = 120_000;

/** Runs one step with a deadline. A step that fails is logged, and the next round tries it again. */
export async function attempt(
  { clock, log, signal }: PluginHost,
  what: string,
  step: (signal: AbortSignal) => Promise<unknown>,
  warn = (message: string): void => log.warn(message),
): Promise<void> {
  try {
    await withDeadline({ clock, signal, ms: STEP_DEADLINE_MS, what: 'it' }, step);
  } catch (error) {
    if (!signal.aborted) warn(`${what} failed: ${messageOf(error)}`);
  }
}

/** Runs rounds that never overlap, until the agent stops. */
export async function repeat(
  host: PluginHost,
  { what, firstMs, periodMs }: { what: string; firstMs: number; periodMs: number },
  round: () => Promise<void>,
): Promise<void> {
  for (let wait = firstMs; !host.signal.aborted; wait = periodMs) {
    try {
      await sleep(host.clock, wait, host.signal);
      await round();
    } catch (error) {
      if (!host.signal.aborted) host.log.warn(`${what} failed: ${messageOf(error)}`);
    }
  }
}
