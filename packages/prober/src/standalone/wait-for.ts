import { PodwrightError, printable, type Cancel, type ProbeResult } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { hasPassed } from '../scheduling/attempt';
import { follow, type FollowOptions } from './follow';
import { deps, prepare, type Prepared } from './prepare';
import { abortable } from './probe';
import { callable, flag, invalid } from './shape';
import type { AnyTarget, Target, TargetOptions } from './target';
import { optionsShape, positiveMs } from './validate';

export interface WaitOptions<T = Target> extends TargetOptions {
  /** For the whole wait. With none it has no end. */
  timeoutMs?: number;
  /** Between attempts, from the first on, in place of each target's period. */
  intervalMs?: number;
  /** In place of each target's own timeout, which is one second unless it says otherwise. */
  attemptTimeoutMs?: number;
  /** Wait until the targets are down. */
  reverse?: boolean;
  /** Sees each single result. If it throws, the wait rejects. */
  onAttempt?: (attempt: { target: T; result: ProbeResult }) => void;
}

export interface WaitTimeoutError extends Error {
  code: 'timeout';
  /** Those that were still waited for, named without credentials. One whose first attempt had not ended has no result. */
  targets: { target: string; result?: ProbeResult }[];
}

const checkOptions = /* @__PURE__ */ optionsShape({
  timeoutMs: positiveMs,
  intervalMs: positiveMs,
  attemptTimeoutMs: positiveMs,
  reverse: flag,
  onAttempt: callable,
});

/**
 * Resolves once each target has passed `successThreshold` times in a row. At the timeout it rejects with a
 * `WaitTimeoutError`. A malformed target or option throws at once.
 */
export function waitFor(targets: Target | Target[], options?: WaitOptions): Promise<void>;
export function waitFor(targets: AnyTarget | AnyTarget[], options?: WaitOptions<AnyTarget>): Promise<void>;
export function waitFor(targets: AnyTarget | AnyTarget[], options: WaitOptions<never> = {}): Promise<void> {
  checkOptions(options, 'options');
  const list = Array.isArray(targets) ? targets : [targets];
  if (list.length === 0) throw invalid('targets', 'must not be empty');
  const overrides = { periodMilliseconds: options.intervalMs, timeoutMilliseconds: options.attemptTimeoutMs };
  const prepared = list.map((each, index) =>
    prepare(each, options, { path: list === targets ? `targets[${index}]` : 'target', overrides, waiting: true }),
  );
  const onAttempt: WaitPlan['onAttempt'] = (index, result) =>
    options.onAttempt?.({ target: list[index] as never, result });
  return waitForAll(prepared, { ...options, warmUp: !options.intervalMs, onAttempt });
}

export interface WaitPlan extends FollowOptions, Pick<WaitOptions, 'timeoutMs' | 'signal'> {
  /** `done` is true for a target's last attempt. */
  onAttempt: (index: number, result: ProbeResult, done: boolean) => void;
}

export function waitForAll(targets: Prepared[], plan: WaitPlan): Promise<void> {
  const { timeoutMs, reverse = false } = plan;
  const pending = new Map<Prepared, ProbeResult | undefined>(targets.map((target) => [target, undefined]));

  function timedOut(afterMs: number): PodwrightError {
    const lines = [...pending].map(([{ label }, last]) => `${label}: ${whyPending(last, reverse)}`);
    const message = `Timed out after ${formatDuration(afterMs)} waiting for ${lines.map(printable).join('; and for ')}`;
    const failed: WaitTimeoutError['targets'] = [...pending].map(([{ label }, result]) => ({ target: label, result }));
    return Object.assign(new PodwrightError('timeout', message, { cause: failed[0]?.result }), { targets: failed });
  }

  return abortable(plan.signal, (resolve, reject) => {
    const cancels: Cancel[] = targets.map((target, index) =>
      follow(target, plan, (result, up) => {
        const done = up === !reverse;
        pending.set(target, result);
        try {
          plan.onAttempt(index, result, done);
        } catch (error) {
          return reject(error);
        }
        if (!done) return;
        cancels[index]!();
        pending.delete(target);
        if (pending.size === 0) resolve();
      }),
    );
    if (timeoutMs) cancels.push(deps.ticker.clock.after(timeoutMs, () => reject(timedOut(timeoutMs))));
    return () => cancels.forEach((cancel) => cancel());
  });
}

export function whyPending(last: ProbeResult | undefined, reverse: boolean): string {
  if (!last) return 'no attempt has ended yet';
  if (hasPassed(last)) return reverse ? 'it is still up' : 'it has not passed often enough in a row';
  return last.output.trim() || last.reason;
}
