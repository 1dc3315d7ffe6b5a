import { onAbort, sleep } from '@podwright/contracts';
import { seconds } from '@podwright/testing';
import { expect, it } from 'vitest';
import { CRITICAL, podNamed, testNode } from '../node.test-kit';
import { gracefulShutdownOn } from './graceful-shutdown';

const PERIODS = { gracePeriodMs: seconds(30), criticalPodsGracePeriodMs: seconds(10) };

/** `stopsIn` has, by pod, its priority and how many seconds it needs. `history` has what happened, and when. */
async function startNode(options, stopsIn = {}, overrides = {}) {
  const node = testNode();
  const { host, clock } = node;
  const history = [];
  const machine = {
    maxDelayMs: 5000,
    isShuttingDown: false,
    locks: 0,
    began: 0,
    notify: undefined,
    breakBus: undefined,
  };
  const note = (what) => history.push(`${(clock.monotonic() - machine.began) / 1000} ${what}`);
  const logind = {
    maxDelayMs: async () => machine.maxDelayMs,
    setMaxDelay: async (count) => void (machine.maxDelayMs = seconds(count)),
    isShuttingDown: async () => machine.isShuttingDown,
    async inhibit(signal) {
      machine.locks++;
      await new Promise((resolve) => onAbort(signal, resolve));
      machine.locks--;
      if (machine.isShuttingDown) note('unlock');
    },
    watch: (onChange) =>
      new Promise((_, reject) => Object.assign(machine, { notify: onChange, breakBus: reject }).notify()),
    ...overrides,
  };
  for (const [name, [priority]] of Object.entries(stopsIn)) node.add(podNamed(name, { priority }));
  const { evictPod } = host;
  host.evictPod = async (uid, why) => {
    note(`stop ${uid} in ${why.graceSeconds}`);
    await sleep(clock, seconds(stopsIn[uid][1]));
    await evictPod(uid, why);
  };
  host.flushStatuses = () => sleep(clock, seconds(1)).then(() => void note('flushed'));
  const plugin = gracefulShutdownOn(logind, options);
  await node.start(plugin);
  await clock.advance(seconds(5));

  async function announce(isShuttingDown) {
    Object.assign(machine, { isShuttingDown, began: clock.monotonic() }).notify();
    await clock.advance(0);
  }
  return { host, clock, plugin, machine, history, announce };
}

it('stops ordinary pods, then critical ones, and lets the lock go once their statuses are out', async () => {
  const pods = { low: [-1, 2], ordinary: [1000, 4], critical: [CRITICAL, 3] };
  const { host, clock, plugin, machine, history, announce } = await startNode(PERIODS, pods);
  expect([machine.locks, machine.maxDelayMs, plugin.reject()]).toEqual([1, seconds(40), undefined]);
  await announce(true);
  expect([host.nodeReport.get().notReady, plugin.reject().reason]).toEqual([['node is shutting down'], 'NodeShutdown']);
  await clock.advance(seconds(60));
  expect(history).toEqual([
    '0 stop low in 20',
    '0 stop ordinary in 20',
    '5 flushed',
    '5 stop critical in 10',
    '9 flushed',
    '9 unlock',
  ]);
  expect(host.evictions[0]).toMatchObject({ reason: 'Terminated', disruptionTarget: true });
});

it('goes by priority, skips empty groups, and outwaits neither a pod nor the API server', async () => {
  const byPriority = [1000, 0, 100].map((priority) => ({ priority, graceSeconds: 10 }));
  const { host, clock, history, announce } = await startNode({ byPriority }, { stuck: [99, 999], high: [5000, 1] });
  host.flushStatuses = () => new Promise(() => {});
  await announce(true);
  await clock.advance(seconds(60));
  expect(history).toEqual(['0 stop stuck in 10', '10 stop high in 10', '21 unlock']);
});

it('does nothing for a signal that logind does not confirm', async () => {
  const { host, machine, history, announce } = await startNode(PERIODS, { a: [0, 1] });
  await announce(false);
  expect([history, host.nodeEvents, machine.locks]).toEqual([[], [], 1]);
});

it.each([
  [2, ['a']],
  [60, ['a', 'critical']],
])('is ready and locked again when a shutdown is cancelled after %d s', async (after, stopped) => {
  const { host, clock, plugin, machine, announce } = await startNode(PERIODS, { a: [0, 5], critical: [CRITICAL, 1] });
  await announce(true);
  await clock.advance(seconds(after));
  await announce(false);
  await clock.advance(seconds(60));
  expect(host.evictions.map(({ uid }) => uid)).toEqual(stopped);
  expect([host.nodeReport.get().notReady, plugin.reject(), machine.locks]).toEqual([[], undefined, 1]);
});

it('connects again when the bus goes, and holds no lock once it has stopped', async () => {
  const { host, clock, plugin, machine } = await startNode(PERIODS);
  machine.breakBus(new Error('the bus has gone'));
  await clock.advance(seconds(5));
  expect(machine.locks).toBe(1);
  host.stop();
  await plugin.stop();
  await clock.advance(0);
  expect([machine.locks, clock.pendingTimers()]).toEqual([0, 0]);
});

it.each([
  [{ maxDelayMs: () => Promise.reject(new Error('no bus')) }, /off until logind answers over D-Bus: no bus/, 0],
  [{ setMaxDelay: async () => {} }, /by 5 s at most, and pods may need 40 s/, 1],
])('warns once of what logind does not give', async (overrides, warning, locks) => {
  const { host, clock, machine } = await startNode(PERIODS, {}, overrides);
  await clock.advance(seconds(600));
  expect(host.logged.filter(({ level }) => level === 'warn')).toMatchObject([
    { message: expect.stringMatching(warning) },
  ]);
  expect(machine.locks).toBe(locks);
});

it.each([
  [{ ...PERIODS, byPriority: [{ priority: 0, graceSeconds: 1 }] }, /not both/],
  [{ criticalPodsGracePeriodMs: 1000 }, /is a part of shutdownGracePeriod/],
])('refuses %j', (options, message) => expect(() => gracefulShutdownOn({}, options)).toThrow(message));
