import { Result } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { never, probed } from '../prober.test-kit';

const { Unknown, Success, Failure } = Result;
const ALL = { startup: {}, liveness: {}, readiness: {} };
const inTurn = (statuses) => (_, call) => statuses[call - 1] ?? statuses.at(-1);

it('has an initial result for each probe before start returns, and none for a probe that is not there', () => {
  expect(Object.keys(ALL).map(probed(ALL).result)).toEqual([Unknown, Success, Failure]);
  expect(probed({ liveness: {} }).changes).toEqual([['liveness', Success, 0]]);
});

describe('thresholds', () => {
  it('count like results in a row, and a warning as a success', async () => {
    const [ok, bad] = ['success', 'failure'];
    const answers = { readiness: inTurn([ok, bad, ok, 'warning', bad, bad, ok, bad, bad, bad]) };
    const { clock, changes, cache } = probed({ readiness: { successThreshold: 2 } }, { answers });
    await clock.advance(20_000);
    expect(changes.slice(1)).toEqual([
      ['readiness', Success, 3000],
      ['readiness', Failure, 9000],
    ]);
    expect(cache.get('it', 'readiness').cause).toMatchObject({ count: 3, last: { output: 'readiness says failure' } });
  });

  it('discard an error after three tries, and leave the count as it was', async () => {
    const answers = { liveness: inTurn(['failure', 'error', 'error', 'error', 'failure']) };
    const { clock, calls, attempts, changes } = probed({ liveness: { failureThreshold: 2 } }, { answers });
    await clock.advance(3000);
    expect(calls.liveness).toEqual([1000, 2000, 2000, 2000, 3000]);
    expect(attempts.map(({ result }) => result.status)).toEqual(['failure', 'error', 'failure']);
    expect(changes.at(-1)).toEqual(['liveness', Failure, 3000]);
  });

  it.each([
    [false, Success],
    [true, Failure],
  ])('count a port name that is not declared only with countErrors (%s)', async (countErrors, expected) => {
    const { clock, result, attempts } = probed({ liveness: { action: { tcpSocket: { port: 'wbe' } }, countErrors } });
    await clock.advance(10_000);
    expect(result('liveness')).toBe(expected);
    expect(attempts[0].result).toMatchObject({ status: 'error', output: expect.stringContaining('"wbe"') });
  });
});

describe('a startup probe', () => {
  it('holds the others back until it passes, and then stops', async () => {
    const { clock, calls, answers } = probed(
      { ...ALL, startup: { failureThreshold: 99 } },
      { answers: { startup: 'failure' } },
    );
    await clock.advance(4500);
    expect([calls.liveness, calls.readiness]).toEqual([[], []]);
    answers.startup = 'success';
    await clock.advance(2500);
    expect(calls.startup.at(-1)).toBe(5000);
    expect(calls.readiness).toEqual([5000, 6000, 7000]);
    expect(calls.liveness).toEqual([5000, 6000, 7000]);
  });

  it('fails for good, and the others never run', async () => {
    const { clock, calls, result } = probed(ALL, { answers: { startup: 'failure' } });
    await clock.advance(3000);
    expect([result('startup'), calls.liveness, calls.readiness, clock.pendingTimers()]).toEqual([Failure, [], [], 0]);
  });
});

it('takes a liveness failure as final, while readiness goes on', async () => {
  const { clock, calls } = probed({ liveness: {}, readiness: {} }, { answers: { liveness: 'failure' } });
  await clock.advance(5000);
  expect([calls.liveness.at(-1), calls.readiness.at(-1)]).toEqual([3000, 5000]);
});

describe('restored results', () => {
  it('stand until a threshold is crossed, and a startup probe that had passed does not run again', async () => {
    const restored = { startup: Success, readiness: Success };
    const { clock, calls, changes } = probed(ALL, { restored, ageMs: 60_400, answers: { readiness: 'failure' } });
    await clock.advance(3000);
    expect(calls).toEqual({ startup: [], liveness: [600, 1600, 2600], readiness: [600, 1600, 2600] });
    expect(changes.filter(([kind]) => kind === 'readiness')).toEqual([
      ['readiness', Success, 0],
      ['readiness', Failure, 2600],
    ]);
  });

  it('are looked into at once where the instance was unready, with no second warm-up', async () => {
    const subject = { restored: { readiness: Failure }, ageMs: 60_400, answers: { readiness: 'failure' } };
    const { clock, calls } = probed({ readiness: {} }, subject);
    await clock.advance(2000);
    expect(calls.readiness).toEqual([0, 1000, 2000]);
  });

  it.each(['startup', 'liveness'])('keep a %s failure final', async (kind) => {
    const { clock, result } = probed({ [kind]: {} }, { restored: { [kind]: Failure } });
    await clock.advance(5000);
    expect(result(kind)).toBe(Failure);
  });
});

describe('draining', () => {
  it('drops a liveness attempt in flight, quietly, and lets readiness go on', async () => {
    let signal;
    const answers = { liveness: (context) => ((signal = context.signal), never()) };
    const { clock, probing, attempts, result } = probed(
      { liveness: { failureThreshold: 1 }, readiness: {} },
      { answers },
    );
    await clock.advance(1500);
    probing.drain();
    answers.readiness = 'failure';
    await clock.advance(5000);
    expect(signal.aborted).toBe(true);
    expect(attempts.filter(({ kind }) => kind === 'liveness')).toEqual([]);
    expect([result('liveness'), result('readiness')]).toEqual([Success, Failure]);
  });

  it('never starts an instance that had not started', async () => {
    let pass;
    const answers = { startup: () => new Promise((resolve) => (pass = resolve)) };
    const { clock, probing, result, calls } = probed(ALL, { answers });
    await clock.advance(10);
    probing.drain();
    pass('success');
    await clock.advance(5000);
    expect([result('startup'), calls.readiness]).toEqual([Unknown, []]);
  });
});

describe('stopping', () => {
  it('leaves no result, timer or attempt', async () => {
    const { clock, probing, result, attempts } = probed(
      { liveness: {}, readiness: {} },
      { answers: { readiness: never } },
    );
    await clock.advance(10);
    probing.stop();
    expect([result('liveness'), result('readiness'), clock.pendingTimers()]).toEqual([undefined, undefined, 0]);
    await clock.advance(5000);
    expect(attempts).toEqual([]);
  });

  it.each(['onAttempt', 'subscriber', 'handler'])('works from within the %s', async (where) => {
    const stopIn = (place) => void (place === where && probing.stop());
    const answers = { startup: () => (stopIn('handler'), 'success') };
    const { clock, cache, probing, result } = probed(ALL, { answers, onAttempt: () => stopIn('onAttempt') });
    cache.subscribe(() => stopIn('subscriber'));
    await clock.advance(10);
    expect([result('startup'), result('readiness'), clock.pendingTimers()]).toEqual([undefined, undefined, 0]);
  });
});

it('carries on when its observer throws', async () => {
  const { clock, result } = probed({ readiness: {} }, { onAttempt: () => JSON.parse('{') });
  await clock.advance(0);
  expect(result('readiness')).toBe(Success);
});
