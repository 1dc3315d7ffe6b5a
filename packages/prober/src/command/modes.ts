import { hasCode, messageOf, sleep, type ProbeResult } from '@podwright/contracts';
import { hasPassed, startAttempt } from '../scheduling/attempt';
import { follow } from '../standalone/follow';
import { deps } from '../standalone/prepare';
import { abortable } from '../standalone/probe';
import { waitForAll, whyPending } from '../standalone/wait-for';
import type { Invocation } from './flags';
import type { Report } from './report';

export const EXIT = { healthy: 0, unhealthy: 1, usage: 2, timedOut: 124 } as const;

/** Gives the exit status, or rejects once the signal aborts. */
type Mode = (invocation: Invocation, report: Report, signal: AbortSignal) => Promise<number>;

const once: Mode = async ({ targets, reverse }, report, signal) => {
  const results = await Promise.all(
    targets.map(async ({ check, settings }) => {
      if (settings.initialDelayMs > 0) await sleep(deps.ticker.clock, settings.initialDelayMs, signal);
      return abortable<ProbeResult>(signal, (resolve) => startAttempt(deps, check, resolve));
    }),
  );
  results.forEach((result, index) => report.verdict(targets[index]!.label, result));
  const asWanted = results.every((result) => (reverse ? result.status === 'failure' : hasPassed(result)));
  return asWanted ? EXIT.healthy : EXIT.unhealthy;
};

const wait: Mode = async ({ targets, reverse, timeoutMs }, report, signal) => {
  const pending = new Map<number, ProbeResult | undefined>(targets.map((_, index) => [index, undefined]));
  const labelOf = (index: number): string => targets[index]!.label;
  const show = (): void =>
    report.waiting([...pending].map(([index, last]) => `waiting    ${labelOf(index)}  ${whyPending(last, reverse)}`));

  function onAttempt(index: number, result: ProbeResult, done: boolean): void {
    pending.set(index, result);
    if (done) {
      pending.delete(index);
      report.verdict(labelOf(index), result);
    }
    show();
  }

  try {
    show();
    await waitForAll(targets, { reverse, timeoutMs, signal, onAttempt });
    return EXIT.healthy;
  } catch (error) {
    if (!hasCode(error, 'timeout')) throw error;
    for (const [index, last] of pending) report.verdict(labelOf(index), last, true);
    report.problem(messageOf(error));
    return EXIT.timedOut;
  }
};

const watch: Mode = ({ targets, reverse, timeoutMs }, report, signal) =>
  abortable(signal, (resolve) => {
    const states: (boolean | undefined)[] = targets.map(() => undefined);
    const cancels = targets.map((target, index) =>
      follow(target, {}, (result, up) => {
        if (up === undefined || up === states[index]) return;
        states[index] = up;
        report.verdict(target.label, result);
      }),
    );
    const end = (): void => resolve(states.every((up) => up === !reverse) ? EXIT.healthy : EXIT.unhealthy);
    if (timeoutMs) cancels.push(deps.ticker.clock.after(timeoutMs, end));
    return () => cancels.forEach((cancel) => cancel());
  });

export const MODES: Record<Invocation['mode'], Mode> = { once, wait, watch };
