import { PodwrightError, sleep } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, exits, hang, pod, probe, run, startNode, STUBBORN } from './node.test-kit';

const withApp = (fields) => pod({ containers: [container('app', fields)] });

describe.each([3_600_000, -3_600_000])('a jump of the wall clock by %i ms', (ms) => {
  async function jumpAt(seconds, ...terms) {
    const node = await startNode(...terms);
    await node.wait(seconds);
    node.clock.jump(ms);
    return node;
  }

  it.each([
    ['a wait', 20],
    ['a run', 15],
  ])('during %s leaves the back-off as it was', async (_, at) => {
    const node = await jumpAt(at, pod(), { programs: { app: exits(1, 2) } });
    await node.wait(70);
    expect(node.story(/start/)).toEqual([0, 2, 14, 36, 78].map((time) => `${time} start app`));
  });

  it('does not hide a healthy run from the back-off', async () => {
    const node = await jumpAt(100, pod(), { programs: { app: (attempt) => [exits(1), exits(1, 700)][attempt] } });
    await node.wait(620);
    expect(node.story(/start/).at(-1)).toBe('701 start app');
  });

  it('during postStart leaves the initial delay as it was', async () => {
    const fields = {
      lifecycle: { postStart: run('sleep', '5') },
      livenessProbe: probe('live', { initialDelaySeconds: 60 }),
    };
    const node = await jumpAt(2, withApp(fields));
    await node.wait(80);
    expect(node.probedAt('liveness')).toEqual([70, 80]);
  });

  it('leaves the active deadline and the grace period as they were', async () => {
    const node = await jumpAt(5, pod({ activeDeadlineSeconds: 20 }), { programs: { app: STUBBORN } });
    await node.wait(25);
    node.clock.jump(ms);
    await node.wait(30);
    expect(node.story().slice(1)).toEqual(['20 term app', '50 exit app 137']);
  });
});

describe('a runtime that freezes', () => {
  /** While it is frozen its calls wait, all but those that `early` answers. */
  function freezable(early = {}) {
    let thawed;
    const freezer = {
      freeze: () => void (thawed = new Promise((resolve) => (freezer.thaw = () => ((thawed = undefined), resolve())))),
      runtime(real, clock) {
        const held =
          (method) =>
          (...call) =>
            thawed
              ? (early[method]?.(clock, ...call) ?? thawed.then(() => real[method](...call)))
              : real[method](...call);
        return Object.fromEntries(['info', 'list', 'exec', 'stopContainer'].map((method) => [method, held(method)]));
      },
    };
    return freezer;
  }
  const timesOut = (clock, _id, _command, { timeoutMs }) =>
    sleep(clock, timeoutMs).then(() => Promise.reject(new PodwrightError('timeout', 'deadline exceeded')));

  it.each([
    ['time out', { exec: timesOut }],
    ['never return', { exec: hang }],
  ])('costs no container its life or its readiness when exec probes %s', async (_, early) => {
    const strict = { ...run('true'), failureThreshold: 1 };
    const freezer = freezable(early);
    const node = await startNode(withApp({ livenessProbe: strict, readinessProbe: strict }), freezer);
    await node.wait(5);
    freezer.freeze();
    await node.wait(600);
    freezer.thaw();
    await node.wait(200);
    expect(node.story(/term/)).toEqual([]);
    expect(node.readiness()).toEqual(['0 false', '0 true']);
  });

  it.each([
    ['thaws during an attempt', 0.5, 9.9],
    ['freezes late in an attempt', 3, 7.5],
  ])('holds no timeout against a container when it %s', async (_, frozenAt, thawedAt) => {
    const freezer = freezable();
    let isSlow = false;
    const runtime = (real, clock) => ({
      ...freezer.runtime(real, clock),
      exec: (...call) => (isSlow ? timesOut(clock, ...call) : real.exec(...call)),
    });
    const livenessProbe = { ...run('true'), periodSeconds: 7, timeoutSeconds: 4, failureThreshold: 1 };
    const node = await startNode(withApp({ livenessProbe }), { runtime });
    while (node.probedAt('liveness').length < 2) await node.wait(0.1);
    // The moments count from the next attempt. From then on each takes its whole four seconds.
    isSlow = true;
    await node.wait(node.probedAt('liveness')[1] + 7 - node.now() + frozenAt);
    freezer.freeze();
    await node.wait(thawedAt - frozenAt);
    freezer.thaw();
    isSlow = false;
    await node.wait(30);
    expect(node.story(/term/)).toEqual([]);
  });

  it('gets a deletion through once it thaws', async () => {
    const freezer = freezable();
    const node = await startNode(pod(), freezer);
    freezer.freeze();
    await node.delete();
    await node.wait(300);
    expect(node.status().phase).toBe('Running');
    freezer.thaw();
    await node.wait(10);
    expect(node.view().stage).toBe('finished');
  });
});

it.each([
  ['loses its hints', () => {}, 20],
  ['gives no hints', undefined, 6],
])('still sees an exit on a runtime that %s', async (_, watch, seenAt) => {
  const programs = { app: (attempt) => [exits(1, 5.5)][attempt] };
  const node = await startNode(pod(), { programs, runtime: () => ({ watch }) });
  await node.wait(30);
  expect(node.story(/start/)).toEqual(['0 start app', `${seenAt} start app`]);
});

it('waits for a runtime that is not up yet, and warns once', async () => {
  let isUp = false;
  const runtime = (real) => ({
    list: (options) => (isUp ? real.list(options) : Promise.reject(new PodwrightError('unavailable', 'no socket'))),
  });
  const node = await startNode(pod(), { runtime });
  await node.wait(60);
  isUp = true;
  await node.wait(2);
  expect(node.isReady()).toBe(true);
  expect(node.logs).toMatchObject([{ level: 'warn', error: 'no socket' }]);
});

it('spares a container that it could not make again, until the pod has been prepared', async () => {
  let isBroken = false;
  const setup = (real) => ({
    prepare: (...call) => (isBroken ? Promise.reject(new Error('no such volume')) : real.prepare(...call)),
  });
  const node = await startNode(pod({ containers: [container('app', { livenessProbe: probe('live') })] }), { setup });
  isBroken = true;
  await node.restart();
  node.fail('live');
  await node.wait(120);
  expect(node.story(/term/)).toEqual([]);
  isBroken = false;
  await node.wait(60);
  expect(node.restartCounts().app).toBeGreaterThan(0);
});

describe('the pause after a slow step', () => {
  async function pausedAfter(stepMs) {
    let busyMs = 0;
    const node = await startNode(pod({ restartPolicy: 'Never' }), { busyMs: () => busyMs });
    const { report } = node.pods;
    node.pods.report = (facts) => {
      node.pods.report = report;
      busyMs += stepMs;
      report(facts);
    };
    await node.edit(({ metadata }) => (metadata.labels = { step: 'slow' }));
    node.instance('app').exit(1);
    await node.clock.advance(0);
    return node;
  }

  it.each([
    [100, 240],
    [10_000, 1000],
  ])('of %i ms lasts %i ms, and loses nothing', async (stepMs, pauseMs) => {
    const node = await pausedAfter(stepMs);
    await node.clock.advance(pauseMs - 1);
    expect(node.status().phase).toBe('Running');
    await node.clock.advance(1);
    expect(node.status().phase).toBe('Failed');
  });

  it('ends when the pod changes', async () => {
    const node = await pausedAfter(100);
    await node.edit(({ metadata }) => (metadata.labels = { step: 'next' }));
    expect(node.status().phase).toBe('Failed');
  });

  it('keeps nothing from the checkpoint when the agent stops', async () => {
    const node = await pausedAfter(100);
    await node.workers.stop();
    await node.clock.advance(0);
    expect(node.checkpoints()[0].sections['pod-workers'].containers[0].current.exit.code).toBe(1);
  });
});
