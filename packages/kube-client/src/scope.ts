import { setMaxListeners } from 'node:events';
import { messageOf, onAbort, retryDelay, type Clock, type Log } from '@podwright/contracts';
import { ApiError } from './api-error';

/** What a long-running part needs of the agent. It ends when the signal aborts. */
export interface Scope {
  clock: Clock;
  log: Log;
  signal: AbortSignal;
}

/** A scope that ends with its parent, or sooner. */
export function createScope({ clock, log, signal }: Scope): Scope & { end(reason?: Error): void } {
  const controller = new AbortController();
  // Every request in flight listens.
  setMaxListeners(0, controller.signal);
  const unlisten = onAbort(signal, () => controller.abort(signal.reason));
  return {
    clock,
    log,
    signal: controller.signal,
    end(reason) {
      unlisten();
      controller.abort(reason);
    },
  };
}

const LONGEST_RETRY_MS = 5000;
// A new pod's Secret is refused for a moment, and a conflict is gone by the next try: neither is worth a warning.
const WARN_AT_FAILURE = 5;

/** Logs a failure, with one warning for each run of them, and gives the wait before the next try. */
export function logFailure(log: Log, what: string, error: unknown, failures: number): number {
  log[failures === WARN_AT_FAILURE ? 'warn' : 'debug'](`Cannot ${what}; retrying`, { error: messageOf(error) });
  // The jitter keeps a cluster's nodes from coming back at a restarted API server in step.
  const backOff = retryDelay(failures, LONGEST_RETRY_MS) * (1 - Math.random() / 4);
  return Math.max(backOff, error instanceof ApiError ? error.retryAfterMs : 0);
}
