import { Result } from '@podwright/contracts';
import { createResultsCache } from '@podwright/results-cache';
import { describe, expect, it } from 'vitest';
import { createProber } from '../prober';
import { createManualClock, never, probed, settings } from '../prober.test-kit';
import { createTicker } from './ticker';

const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);

describe.each(['startup', 'readiness'])('a %s probe', (kind) => {
  it('begins at its initial delay, counted from the start', async () => {
    const { clock, calls } = probed({ [kind]: { initialDelayMs: 5000, periodMs: 300_000 } }, { ageMs: 1234 });
    await clock.advance(10_000);
    expect(calls[kind]).toEqual([3766]);
  });

  it('warms up after a quarter of the time waited, and counts failures only from the end of one period', async () => {
    const { clock, calls, attempts } = probed({ [kind]: {} }, { answers: { [kind]: 'failure' } });
    await clock.advance(2000);
    expect(calls[kind].map(Math.round)).toEqual([0, 50, 100, 150, 200, 250, 313, 391, 488, 610, 763, 954, 1000, 2000]);
    expect(attempts.map(({ counted }) => counted)).toEqual([...Array(12).fill(false), true, true]);
  });

  it('follows the period alone after its first success', async () => {
    const answers = { [kind]: (_, call) => (call === 3 ? 'success' : 'failure') };
    const { clock, calls } = probed({ [kind]: { successThreshold: 2 } }, { answers });
    await clock.advance(2500);
    expect(calls[kind]).toEqual([0, 50, 100, 1100, 2100]);
  });
});

it.each(['startup', 'liveness'])('lets a %s probe kill no sooner than the kubelet might', async (kind) => {
  const probe = { initialDelayMs: 15_000, periodMs: 10_000, failureThreshold: 2 };
  const { clock, changes } = probed({ [kind]: probe }, { answers: { [kind]: 'failure' } });
  await clock.advance(100_000);
  expect(changes.slice(1)).toEqual([[kind, Result.Failure, 35_000]]);
});

it('warms readiness up from the moment that the startup probe passes', async () => {
  const answers = { readiness: (_, call) => (call < 3 ? 'failure' : 'success') };
  const { clock, changes } = probed(
    { startup: { initialDelayMs: 60_000 }, readiness: { periodMs: 30_000 } },
    { answers },
  );
  await clock.advance(61_000);
  expect(changes.at(-1)).toEqual(['readiness', Result.Success, 60_100]);
});

it('keeps a period that is no multiple of a tick, without drift and never early', async () => {
  const { clock, calls } = probed({ liveness: { periodMs: 1013 } });
  await clock.advance(101_350);
  const lateness = calls.liveness.map((at, index) => at - (index + 1) * 1013);
  expect(lateness).toHaveLength(100);
  expect(Math.min(...lateness)).toBeGreaterThanOrEqual(0);
  expect(Math.max(...lateness)).toBeLessThan(50);
});

it('never overlaps attempts, and does not make up for the periods that a slow one outlasted', async () => {
  const answers = { liveness: (_, call) => (call === 1 ? never() : 'success') };
  const { clock, calls, attempts } = probed({ liveness: { timeoutMs: 3500 } }, { answers });
  await clock.advance(6000);
  expect(calls.liveness).toEqual([1000, 4500, 5000, 6000]);
  expect(attempts[0].result).toMatchObject({ status: 'failure', reason: 'timeout', durationMs: 3500 });
});

it.each([
  [undefined, 100],
  [500, 500],
])('raises a period to the floor (%s)', async (minPeriodMs, floor) => {
  const { clock, calls } = probed({ liveness: { periodMs: 10 } }, { prober: { minPeriodMs } });
  await clock.advance(floor * 3);
  expect(calls.liveness).toEqual([floor, floor * 2, floor * 3]);
});

it('limits exec probes to one a second, and their warm-up to 250 ms', async () => {
  const times = [];
  const exec = async () => (times.push(clock.monotonic()), { exitCode: 1, output: '' });
  const readiness = { action: { exec: { command: ['false'] } }, periodMs: 100 };
  const { clock } = probed({ readiness }, { target: { addresses: [], exec } });
  await clock.advance(3000);
  expect(gaps(times)).toEqual([250, 250, 250, 250, 1000, 1000]);
});

it('takes no notice of the wall clock', async () => {
  const { clock, calls } = probed({ liveness: {} });
  for (const jump of [3_600_000, -7_200_000]) {
    clock.jump(jump);
    await clock.advance(1000);
  }
  expect(calls.liveness).toEqual([1000, 2000]);
});

it('uses one timer a tick, however many instances it probes', async () => {
  const clock = createManualClock();
  let calls = 0;
  const handlers = { test: async () => (calls++, { status: 'success' }) };
  const prober = createProber({ cache: createResultsCache(), clock, handlers });
  const all = Array.from({ length: 11_000 }, (_, index) =>
    prober.start({
      instanceId: `${index}`,
      probes: { liveness: settings() },
      target: { addresses: [] },
      ageMs: index / 11,
    }),
  );
  await clock.advance(2000);
  expect(calls).toBe(22_000);
  expect(clock.pendingTimers()).toBe(20);
  for (const probing of all) probing.stop();
  expect(clock.pendingTimers()).toBe(0);
});

describe('among many probes', () => {
  /** A ticker with this many waits under way, and how late a wait that ends at 1010 ms is. */
  function busyTicker(waits) {
    const clock = createManualClock();
    const ticker = createTicker(clock);
    const cancels = Array.from({ length: waits }, () => ticker.at(5000, 5000, () => {}));
    async function lateness(method, spanMs, count = 1) {
      const [due, late] = [clock.monotonic() + 1010, []];
      for (let index = 0; index < count; index++) ticker[method](due, spanMs, () => late.push(clock.monotonic() - due));
      await clock.advance(2000);
      return late;
    }
    return { clock, cancels, lateness };
  }

  it.each([
    [99, 'atPeriod', 1000, 40],
    [100, 'atPeriod', 1000, 90],
    [100, 'atPeriod', 999, 0],
    [100, 'at', 1000, 40],
  ])('with %i waiting, %s after %i ms is %i ms late', async (waits, method, spanMs, late) => {
    expect(await busyTicker(waits).lateness(method, spanMs)).toEqual([late]);
  });

  it('no tick takes more than 50 probes from the one before', async () => {
    const late = await busyTicker(100).lateness('atPeriod', 1000, 60);
    expect(late).toEqual([...Array(10).fill(40), ...Array(50).fill(90)]);
  });

  it('a wait that is cancelled, or has ended, no longer counts', async () => {
    const { clock, cancels, lateness } = busyTicker(100);
    cancels[0]();
    expect(await lateness('atPeriod', 1000)).toEqual([40]);
    await clock.advance(3000);
    for (const cancel of cancels) cancel();
    expect(await lateness('atPeriod', 1000, 101)).toEqual([...Array(100).fill(40), 90]);
  });

  it('the rate holds on half as many timers', async () => {
    const clock = createManualClock();
    let calls = 0;
    const handlers = { test: async () => (calls++, { status: 'success' }) };
    const prober = createProber({ cache: createResultsCache(), clock, handlers });
    for (let index = 0; index < 200; index++)
      prober.start({
        instanceId: `${index}`,
        probes: { liveness: settings() },
        target: { addresses: [] },
        ageMs: index * 5,
      });
    await clock.advance(10_000);
    expect([calls, clock.pendingTimers()]).toEqual([2000, 10]);
  });
});

it('waits again when a timer fires early', async () => {
  const clock = createManualClock();
  const hasty = { ...clock, after: (ms, callback) => clock.after(ms > 1 ? ms - 1 : ms, callback) };
  const fired = [];
  createTicker(hasty).at(1000, 1000, () => fired.push(clock.monotonic()));
  await clock.advance(2000);
  expect(fired).toEqual([1000]);
});

it('does not blame the target when this process stood still past the deadline', async () => {
  const clock = createManualClock();
  let stood = 0;
  let answer;
  const attempts = [];
  const handlers = { test: () => new Promise((resolve) => (answer = resolve)) };
  const stalling = { ...clock, monotonic: () => clock.monotonic() + stood };
  createProber({ cache: createResultsCache(), clock: stalling, handlers }).start({
    instanceId: 'it',
    probes: { liveness: settings() },
    target: { addresses: [] },
    ageMs: 0,
    onAttempt: ({ result }) => attempts.push(result.status),
  });
  await clock.advance(1500);
  stood = 5000;
  await clock.advance(600);
  answer({ status: 'success' });
  await clock.advance(0);
  expect(attempts).toEqual(['success']);
});
