import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { monitor, waitFor } from '../index';
import { BACKLOG } from './monitor';

// These calls take no clock, so the system's is faked. Each probe passes while `up` says so of its name.
let up;
const handlers = { test: async (name) => ({ status: up[name] ? 'success' : 'failure', output: `${name} is sick` }) };
const target = (name, fields = {}) => ({ handler: { name: 'test', options: name }, periodSeconds: 1, ...fields });
const advance = (ms) => vi.advanceTimersByTimeAsync(ms);

beforeEach(() => {
  up = {};
  vi.useFakeTimers();
});

afterEach(() => {
  const left = vi.getTimerCount();
  vi.useRealTimers();
  expect(left).toBe(0);
});

describe('waitFor', () => {
  function start(targets, options = {}) {
    const wait = {};
    waitFor(targets, { handlers, ...options }).then(
      () => (wait.doneAt = performance.now()),
      (error) => (wait.error = error),
    );
    return wait;
  }

  it('waits for every target, whatever its failure threshold', async () => {
    up.a = true;
    const wait = start([target('a'), target('b', { failureThreshold: 1 })]);
    await advance(10_500);
    up.b = true;
    await advance(5000);
    expect(wait).toEqual({ doneAt: 11_000 });
  });

  it("does not wait out a Probe's ten seconds for a target that needs a moment", async () => {
    const wait = start(target('a', { periodSeconds: undefined }));
    await advance(120);
    up.a = true;
    await advance(10_000);
    expect(wait).toEqual({ doneAt: 150 });
  });

  it.each([
    ['needs one success', {}, {}, 3250],
    ['needs two', { successThreshold: 2 }, {}, 13_700],
    ['is given an interval', {}, { intervalMs: 700 }, 3500],
  ])('paces a Probe that names no period and %s', async (_, fields, options, doneAt) => {
    const wait = start(target('a', { periodSeconds: undefined, ...fields }), options);
    await advance(3100);
    up.a = true;
    await advance(20_000);
    expect(wait).toEqual({ doneAt });
  });

  it('lists each target that failed, with its last result', async () => {
    const slow = () => new Promise(() => {});
    const wait = start([() => true, target('b'), slow], { timeoutMs: 2500, attemptTimeoutMs: 5000 });
    await advance(2500);
    expect(wait.error.targets).toEqual([
      { target: 'test', result: expect.objectContaining({ output: 'b is sick' }) },
      { target: 'slow()', result: undefined },
    ]);
  });

  it.each([false, true])('keeps to the delay and the success threshold (reverse: %s)', async (reverse) => {
    up.a = !reverse;
    const wait = start(target('a', { initialDelayMilliseconds: 500, successThreshold: 2 }), { reverse });
    await advance(5000);
    expect(wait).toEqual({ doneAt: 1500 });
  });

  it('rejects at the timeout, with the last output of what it still waits for', async () => {
    up.a = true;
    const wait = start([target('a'), target('b')], { timeoutMs: 2500 });
    await advance(2500);
    expect(wait.error).toMatchObject({ code: 'timeout', message: 'Timed out after 2.5s waiting for test: b is sick' });
    expect(wait.error.cause).toMatchObject({ reason: 'unhealthy' });
  });

  it('rejects when aborted, and when onAttempt throws', async () => {
    const controller = new AbortController();
    const aborted = start(target('a'), { signal: controller.signal, timeoutMs: 9000 });
    const broken = start(target('a'), { onAttempt: () => JSON.parse('{') });
    await advance(100);
    controller.abort();
    await advance(0);
    expect([aborted.error.name, broken.error.name]).toEqual(['AbortError', 'SyntaxError']);
  });
});

describe('monitor', () => {
  const names = (health) =>
    Object.keys(health)
      .filter((key) => health[key])
      .join(' ');

  it('gives the initial health and each change, and goes on after Kubernetes would restart', async () => {
    const probes = { startupProbe: target('start'), readinessProbe: target('ready'), livenessProbe: target('live') };
    const controller = new AbortController();
    const seen = [];
    const kinds = new Set();
    const onAttempt = ({ kind }) => kinds.add(kind);
    const reading = (async () => {
      for await (const health of monitor(probes, { handlers, onAttempt, signal: controller.signal }))
        seen.push(names(health));
    })();
    await advance(5000);
    expect([...kinds]).toEqual(['startup']);
    for (const next of [
      { start: 1, live: 1 },
      { live: 1, ready: 1 },
      { ready: 1 },
      { live: 1, ready: 1 },
      { live: 1 },
    ]) {
      up = next;
      await advance(5000);
    }
    controller.abort();
    await reading;
    expect(seen).toEqual([
      'live',
      '',
      'started live',
      'started ready live',
      'started ready',
      'started ready live',
      'started live',
    ]);
  });

  it('keeps only the latest changes for a slow reader', async () => {
    const onAttempt = () => (up.a = !up.a);
    const changes = monitor({ readinessProbe: target('a', { failureThreshold: 1 }) }, { handlers, onAttempt });
    const seen = [(await changes.next()).value.ready];
    await advance(500_000);
    const reading = (async () => {
      for await (const { ready } of changes) seen.push(ready);
    })();
    await advance(0);
    await changes.return();
    await reading;
    expect(seen.length).toBeGreaterThanOrEqual(BACKLOG);
    expect(seen.length).toBeLessThanOrEqual(BACKLOG + 1);
    expect(seen).toEqual(seen.map((_, index) => index % 2 === 1));
    expect(seen.at(-1)).toBe(!up.a);
  });

  it('stops at a break, and at an abort that nobody is reading for', async () => {
    for await (const health of monitor({ livenessProbe: target('a') }, { handlers })) {
      expect(health).toEqual({ started: true, ready: true, live: true });
      break;
    }
    const controller = new AbortController();
    await monitor({ livenessProbe: target('a') }, { handlers, signal: controller.signal }).next();
    expect(vi.getTimerCount()).toBe(1);
    controller.abort();
  });

  it('gives causes, and makes no warm-up attempts, if asked', async () => {
    const onAttempt = vi.fn();
    const changes = monitor({ readinessProbe: target('a') }, { handlers, onAttempt, cause: true, warmUp: false });
    expect((await changes.next()).value).not.toHaveProperty('cause');
    await advance(900);
    expect(onAttempt).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ counted: true }));
    up.a = true;
    await advance(100);
    const cause = { kind: 'readiness', result: { status: 'success' } };
    expect((await changes.next()).value).toMatchObject({ ready: true, cause });
    await changes.return();
  });

  it('throws what onAttempt throws', async () => {
    const changes = monitor({ readinessProbe: target('a') }, { handlers, onAttempt: () => JSON.parse('{') });
    await changes.next();
    await advance(0);
    await expect(changes.next()).rejects.toThrow(SyntaxError);
  });

  it('names the probe that is malformed', () => {
    expect(() => monitor({ livenessProbe: { tcpSocket: {} } })).toThrow('livenessProbe.tcpSocket.port: is required');
    expect(() => monitor({ readynessProbe: 'tcp://localhost:1' })).toThrow('probes.readynessProbe: unknown field');
    expect(() => monitor({})).toThrow('needs a startupProbe');
  });
});
