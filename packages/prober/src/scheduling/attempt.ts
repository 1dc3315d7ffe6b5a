import { messageOf } from '@podwright/contracts';
import type { Cancel, Clock, ProbeOutcome, ProbeResult } from '@podwright/contracts';
import { outcomeOf, shortageOf } from '../wire/probe-error';
import { capped } from '../wire/request';
import type { Resolver } from '../wire/resolver';
import type { Ticker } from './ticker';

/** One try of a check. It takes the place of an `AbortSignal`, which is too costly to make for every probe. */
export interface Attempt {
  readonly clock: Clock;
  readonly resolver: Resolver;
  /** Calls `release` when the attempt ends, however it ends, or at once if it has. */
  defer(release: () => void): void;
  /** The verdict is known. If the check has not ended in `ms`, or by the deadline, the attempt ends with `outcome`. */
  endWithin(ms: number, outcome: () => ProbeOutcome): void;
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

/** What all the attempts of one prober share. */
export interface ProberDeps {
  ticker: Ticker;
  resolver: Resolver;
}

// A deadline that fires this late shows that this process was stalled, perhaps with the answer waiting to be read.
const STALL_MS = 250;

class RunningAttempt implements Attempt {
  late?: ProbeOutcome;
  private verdict?: () => ProbeOutcome;
  private releases?: (() => void)[] = [];
  readonly began: number;

  constructor(
    readonly clock: Clock,
    readonly resolver: Resolver,
    private readonly check: Check,
    private readonly done: (result: ProbeResult) => void,
  ) {
    this.began = clock.monotonic();
  }

  defer(release: () => void): void {
    if (this.releases) this.releases.push(release);
    else release();
  }

  endWithin(ms: number, outcome: () => ProbeOutcome): void {
    this.verdict = outcome;
    this.defer(this.clock.after(ms, () => this.finish(outcome())));
  }

  expire(): void {
    const giveUp = (): void => this.finish(this.verdict?.() ?? this.late ?? this.check.late);
    if (this.clock.monotonic() - this.began - this.check.limitMs < STALL_MS) giveUp();
    else this.defer(this.clock.after(STALL_MS, giveUp));
  }

  finish({ status, reason, output, body }: ProbeOutcome): void {
    if (!this.releases) return;
    this.cancel();
    const result: ProbeResult = {
      status,
      reason,
      output: capped(output),
      durationMs: this.clock.monotonic() - this.began,
    };
    if (body) result.body = body;
    this.done(result);
  }

  cancel(): void {
    const { releases = [] } = this;
    this.releases = undefined;
    for (const release of releases) release();
  }
}

/** Calls `done` once, never from within this call, unless it is cancelled first. */
export function startAttempt(
  { ticker, resolver }: ProberDeps,
  check: Check,
  done: (result: ProbeResult) => void,
): Cancel {
  const attempt = new RunningAttempt(ticker.clock, resolver, check, done);
  attempt.defer(ticker.at(attempt.began + check.limitMs, check.limitMs, () => attempt.expire()));
  check.run(attempt).then(
    (outcome) => attempt.finish(outcome),
    (error) => attempt.finish(errorOutcome(error)),
  );
  return () => attempt.cancel();
}

function errorOutcome(error: unknown): ProbeOutcome {
  const shortage = shortageOf(error);
  return shortage ? outcomeOf(shortage) : { status: 'error', reason: 'cannot-run', output: messageOf(error) };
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
