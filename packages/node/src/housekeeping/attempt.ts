import { messageOf, withDeadline, type PluginHost } from '@podwright/contracts';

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
