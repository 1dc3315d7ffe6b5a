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

it("keeps a runtime's own members and its changing capabilities, and guards it once", () => {
  const runtime = { capabilities: {}, own: 'mine' };
  const guarded = guardRuntime(runtime, createManualClock(), () => {});
  runtime.capabilities = { resize: true };
  expect(guarded).toMatchObject({ own: 'mine', capabilities: { resize: true }, exec: undefined });
  expect(guardRuntime(guarded, createManualClock(), () => {})).toBe(guarded);
});

it('pulls no more images at once than it is told to, and reports what each brought', async () => {
  const clock = createManualClock();
  const pulled = [];
  const pull = (id) => new Promise((resolve) => clock.after(100_000, () => resolve({ id })));
  const observe = ({ pulledImageId }) => pulled.push(`${clock.monotonic()} ${pulledImageId}`);
  const { images } = guardRuntime({ images: { pull } }, clock, observe, { maxParallelImagePulls: 2 });
  for (const name of 'abc') void images.pull(name, { signal: new AbortController().signal });
  await clock.advance(200_000);
  expect(pulled).toEqual(['100000 a', '100000 b', '200000 c']);
});
