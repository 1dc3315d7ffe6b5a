import { messageOf } from '@podwright/contracts';
import type { Cancel, Clock, ProbeOutcome, ProbeResult } from '@podwright/contracts';
import type { Ticker } from './ticker';

/** One try of a check. It stands where an `AbortSignal` would, which is too costly to make for every probe. */
export interface Attempt {
  readonly clock: Clock;
  /** Calls `release` when the attempt ends, however it ends, or at once if it has. */
  defer(release: () => void): void;
  /** The verdict if time runs out now. A check sets it where it has a better one than its `late`. */
  late?: ProbeOutcome;
}

/** A probe's action, bound to its target. */
export interface Check {
  /** How long an attempt may take. */
  limitMs: number;
  /** The verdict on one that takes longer. */
  late: ProbeOutcome;
  /** Rejecting is an `error`. It need not settle once the attempt has ended. */
  run(attempt: Attempt): Promise<ProbeOutcome>;
}

// A deadline that fires this late shows that this process stood still, perhaps with the answer waiting to be read.
const STALL_MS = 250;

/** Calls `done` once, never from within this call, unless it is cancelled first. */
export function startAttempt(ticker: Ticker, check: Check, done: (result: ProbeResult) => void): Cancel {
  const { clock } = ticker;
  const began = clock.monotonic();
  let releases: (() => void)[] | undefined = [];
  const attempt: Attempt = { clock, defer: (release) => (releases ? void releases.push(release) : release()) };

  function end(): void {
    const held = releases;
    releases = undefined;
    held?.forEach((release) => release());
  }

  function finish({ status, reason, output }: ProbeOutcome): void {
    if (!releases) return;
    end();
    done({ status, reason, output, durationMs: clock.monotonic() - began });
  }

  function expire(): void {
    const giveUp = (): void => finish(attempt.late ?? check.late);
    if (clock.monotonic() - began - check.limitMs < STALL_MS) giveUp();
    else attempt.defer(clock.after(STALL_MS, giveUp));
  }

  attempt.defer(ticker.at(began + check.limitMs, check.limitMs, expire));
  check
    .run(attempt)
    .then(finish, (error) => finish({ status: 'error', reason: 'cannot-run', output: messageOf(error) }));
  return end;
}

/** For code outside this package, which is owed a real signal. */
export function signalOf(attempt: Attempt): AbortSignal {
  const controller = new AbortController();
  attempt.defer(() => controller.abort());
  return controller.signal;
}

export function hasPassed({ status }: ProbeOutcome): boolean {
  return status === 'success' || status === 'warning';
}
