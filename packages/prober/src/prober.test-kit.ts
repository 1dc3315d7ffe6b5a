import { systemClock } from '@podwright/contracts';
import { createResultsCache } from '@podwright/results-cache';
import { onTestFinished } from 'vitest';
import { createManualClock } from '@podwright/testing';
import { createProber } from './prober';

export { createManualClock };

export const settings = (fields = {}) => ({
  action: { handler: { name: 'test' } },
  initialDelayMs: 0,
  periodMs: 1000,
  timeoutMs: 1000,
  successThreshold: 1,
  failureThreshold: 3,
  countErrors: false,
  ...fields,
});

/** One instance on the manual clock. Each probe answers what `answers` holds for its kind: a status, or a function. */
export function probed(probes, { answers = {}, prober: options = {}, ...subject } = {}) {
  const clock = createManualClock();
  const cache = createResultsCache();
  const calls = { startup: [], liveness: [], readiness: [] };
  const changes = [];
  const attempts = [];
  cache.subscribe(({ kind, result }) => void changes.push([kind, result, clock.monotonic()]));
  const test = async (kind, context) => {
    calls[kind].push(clock.monotonic());
    const answer = answers[kind] ?? 'success';
    const status = typeof answer === 'function' ? await answer(context, calls[kind].length) : answer;
    return { status, output: `${kind} says ${status}` };
  };
  const probing = createProber({ cache, clock, handlers: { test }, ...options }).start({
    instanceId: 'it',
    probes: Object.fromEntries(
      Object.entries(probes).map(([kind, fields]) => [
        kind,
        settings({ action: { handler: { name: 'test', options: kind } }, ...fields }),
      ]),
    ),
    target: { addresses: ['127.0.0.1'] },
    ageMs: 0,
    onAttempt: (attempt) => attempts.push(attempt),
    ...subject,
  });
  const result = (kind) => cache.get('it', kind)?.result;
  return { clock, cache, probing, answers, calls, changes, attempts, result };
}

export const never = () => new Promise(() => {});

export const realProber = (options = {}) =>
  createProber({ cache: createResultsCache(), clock: systemClock, ...options });

/** The first attempt that the agent's prober makes, on the real clock. */
export function firstAttempt(action, { target = {}, timeoutMs = 20_000, ...options } = {}) {
  return new Promise((resolve) => {
    const probing = realProber(options).start({
      instanceId: 'it',
      probes: { readiness: settings({ action, timeoutMs, periodMs: 60_000 }) },
      target: { addresses: ['127.0.0.1'], ...target },
      ageMs: 0,
      onAttempt({ result }) {
        probing.stop();
        resolve(result);
      },
    });
    onTestFinished(() => probing.stop());
  });
}
