import { silentLog, sleep } from '@podwright/contracts';
import { createManualClock, pod } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { exited, factsOf, NOW, running } from './facts.test-kit';
import { createStatusManager } from './status-manager';

const { uid } = pod().metadata;
const READY = { app: running() };

/** Two sinks, of which the first behaves as the test says. Each notes `time version` for each call. */
function managerOf({ publish, ...options } = {}) {
  const clock = createManualClock(NOW);
  const [first, second, warnings] = [[], [], []];
  const sinkOf = (notes, behave) => ({
    publish: (view) => (notes.push(`${clock.monotonic()} v${view.version}`), behave?.(clock)),
    forget: () => notes.push(`${clock.monotonic()} forget`),
  });
  const log = { ...silentLog, warn: (message) => warnings.push(message) };
  const sinks = [sinkOf(first, publish), sinkOf(second)];
  const manager = createStatusManager({ clock, log, sinks, hostIps: [], ...options });
  const report = (...terms) => (manager.report(factsOf(...terms)), clock.advance(0));
  return { clock, manager, report, first, second, warnings };
}
const slowly = (clock) => sleep(clock, 100);

it('publishes nothing for facts that change nothing', async () => {
  const { clock, report, first } = managerOf();
  await report(READY);
  await clock.advance(5000);
  await report(READY);
  expect(first).toEqual(['0 v1']);
});

describe('delivery', () => {
  it('lets a slow sink skip to the newest version, and hold up no other', async () => {
    const { clock, manager, report, first, second } = managerOf({ publish: slowly });
    for (const containers of [{}, READY, { app: exited(0) }]) await report(containers);
    const flushed = manager.flush().then(clock.monotonic);
    await clock.advance(1000);
    expect([first, second, await flushed]).toEqual([['0 v1', '100 v3'], ['0 v1', '0 v2', '0 v3'], 200]);
  });

  it('tries a failing sink again with the newest version, and warns once', async () => {
    const publish = (clock) => (clock.monotonic() < 700 ? Promise.reject(new Error('down')) : undefined);
    const { clock, report, first, warnings } = managerOf({ publish });
    await report({});
    await report(READY);
    await clock.advance(10_000);
    expect(first).toEqual(['0 v1', '50 v2', '150 v2', '350 v2', '750 v2']);
    expect(warnings).toHaveLength(1);
  });

  it('gives up on a call that hangs, and on everything at its signal', async () => {
    const life = new AbortController();
    const { clock, report, first } = managerOf({ publish: () => new Promise(() => {}), signal: life.signal });
    await report(READY);
    await clock.advance(61_000);
    life.abort();
    await clock.advance(0);
    expect([first, clock.pendingTimers()]).toEqual([['0 v1', '60050 v1'], 0]);
  });

  it("gives a forgotten pod's last status before it forgets, and both before its successor's first", async () => {
    const { clock, manager, report, first } = managerOf({ publish: slowly });
    await report(READY);
    await report({ app: exited(0) });
    manager.forget(uid);
    await clock.advance(0);
    expect(manager.list()).toEqual([]);
    await report({});
    await clock.advance(1000);
    expect(first).toEqual(['0 v1', '100 v2', '200 forget', '200 v3']);
  });

  it('gives a forgotten pod one more try, and no more', async () => {
    const { clock, manager, report, first } = managerOf({ publish: () => Promise.reject(new Error('down')) });
    await report(READY);
    manager.forget(uid);
    await clock.advance(10_000);
    expect(first).toEqual(['0 v1', '50 v1', '50 forget']);
  });
});

it('keeps a status before it lists or publishes it', async () => {
  const { clock, manager, report, first } = managerOf({ state: { get() {}, set: () => slowly(clock) } });
  await report(READY);
  expect(manager.get(uid)).toBeUndefined();
  await clock.advance(100);
  expect([first, manager.get(uid).version]).toEqual([['100 v1'], 1]);
});

it('lists a recalled pod without publishing it, and goes on from its times', async () => {
  const kept = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: 'long ago' }] };
  const { clock, manager, report, first } = managerOf({ state: { get: () => kept, set: async () => {} } });
  manager.recall('api', pod());
  await clock.advance(0);
  expect([manager.get(uid).pod.status, first]).toEqual([kept, []]);
  await report(READY);
  expect(manager.get(uid).pod.status.conditions).toContainEqual(kept.conditions[0]);
});

it('asks the policy again on a refresh, and awaits the sinks only for a withdrawal', async () => {
  let verdict = { ready: true };
  const { clock, manager, report } = managerOf({ publish: slowly, readiness: () => verdict });
  await report(READY);
  await manager.withdrawal(uid);
  verdict = { ready: false, withdrawn: true };
  manager.refresh(uid);
  await clock.advance(0);
  const heard = manager.withdrawal(uid).then(clock.monotonic);
  await clock.advance(1000);
  expect(await heard).toBe(200);
});

it('tells listeners of each version and of the removal, whatever another listener does', async () => {
  const { clock, manager, report } = managerOf();
  const heard = [];
  manager.follow({ changed: async () => JSON.parse('{') });
  manager.follow({ changed: ({ version }) => heard.push(version), removed: () => heard.push('removed') });
  manager.follow({ changed: () => heard.push('cancelled') })();
  await report({});
  await report(READY);
  manager.forget(uid);
  await clock.advance(0);
  expect(heard).toEqual([1, 2, 'removed']);
});
