import { PodwrightError, printable, type Cancel, type ProbeResult } from '@podwright/contracts';
import { formatDuration } from '@podwright/pod-model';
import { hasPassed } from '../scheduling/attempt';
import { follow, type FollowOptions } from './follow';
import { prepare, ticker, type Prepared } from './prepare';
import { abortable } from './probe';
import { callable, flag, invalid } from './shape';
import type { Target, TargetOptions } from './target';
import { optionsShape, positiveMs } from './validate';

export interface WaitOptions extends TargetOptions {
  /** For the whole wait. With none it has no end. */
  timeoutMs?: number;
  /** Wait until the targets are down. */
  reverse?: boolean;
  /** Sees each single result. If it throws, the wait rejects. */
  onAttempt?: (attempt: { target: Target; result: ProbeResult }) => void;
}

const checkOptions = /* @__PURE__ */ optionsShape({ timeoutMs: positiveMs, reverse: flag, onAttempt: callable });

/**
 * Resolves once each target has passed `successThreshold` times in a row. At the timeout it rejects with the code
 * `timeout`, and the last output of each target that had not. A malformed target or option throws at once.
 */
export function waitFor(targets: Target | Target[], options: WaitOptions = {}): Promise<void> {
  checkOptions(options, 'options');
  const list = Array.isArray(targets) ? targets : [targets];
  if (list.length === 0) throw invalid('targets', 'must not be empty');
  const prepared = list.map((each, index) => prepare(each, options, list === targets ? `targets[${index}]` : 'target'));
  const onAttempt: WaitPlan['onAttempt'] = (index, result) => options.onAttempt?.({ target: list[index]!, result });
  return waitForAll(prepared, { ...options, warmUp: true, onAttempt });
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
    return new PodwrightError('timeout', message, { cause: [...pending.values()][0] });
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
    if (timeoutMs) cancels.push(ticker.clock.after(timeoutMs, () => reject(timedOut(timeoutMs))));
    return () => cancels.forEach((cancel) => cancel());
  });
}

export function whyPending(last: ProbeResult | undefined, reverse: boolean): string {
  if (!last) return 'no attempt has ended yet';
  if (hasPassed(last)) return reverse ? 'it is still up' : 'it has not passed often enough in a row';
  return last.output.trim() || last.reason;
}
