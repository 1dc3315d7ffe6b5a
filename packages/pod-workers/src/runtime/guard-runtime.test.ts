import { createManualClock } from '@podwright/testing';
import { expect, it } from 'vitest';
import { guardRuntime } from './guard-runtime';

const hang = () => new Promise(() => {});

/** How and when a call to a runtime that never answers ends. */
async function endOf(call, abortAtMs) {
  const clock = createManualClock();
  const activities = [];
  const silent = { list: hang, createContainer: hang, stopContainer: hang, exec: hang };
  const controller = new AbortController();
  if (abortAtMs) clock.after(abortAtMs, () => controller.abort({ code: 'aborted' }));
  const runtime = guardRuntime(silent, clock, (activity) => activities.push(activity));
  const ended = call(runtime, controller.signal).catch(({ code }) => `${code} at ${clock.monotonic()}`);
  await clock.advance(600_000);
  expect(activities).toMatchObject([{ type: 'runtime-call', failed: true }]);
  return ended;
}

it.each([
  ['a read', (runtime, signal) => runtime.list({ signal }), 30_000, 100],
  ['a change', (runtime, signal) => runtime.createContainer('box', {}, signal), 120_000, 2100],
  ['a stop', (runtime, signal) => runtime.stopContainer('id', { graceMs: 5000, signal }), 35_000, 100],
  ['an exec', (runtime, signal) => runtime.exec('id', [], { timeoutMs: 1000, signal }), 61_000, 100],
])('gives %s a deadline, and ends it soon after it is cancelled', async (_, call, deadline, cancelled) => {
  expect(await endOf(call)).toBe(`timeout at ${deadline}`);
  expect(await endOf(call, 100)).toBe(`aborted at ${cancelled}`);
});
