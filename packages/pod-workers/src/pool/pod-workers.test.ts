import { Result } from '@podwright/contracts';
import { container, createManualClock, memoryRuntime, memorySetup, pod } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { createPodWorkers } from './pod-workers';

const { uid } = pod().metadata;
const PROBE = { httpGet: { port: 80 } };
const HOOK = { httpGet: { port: 80, path: '/bye' } };

/** Workers whose prober and status manager only take notes. `answer` gives a result as a prober would. */
async function startWorkers({ clock = createManualClock(), memory = memoryRuntime({ clock }), ...options } = {}) {
  const [reports, events, calls] = [[], [], []];
  const known = new Map();
  let subscriber;
  const workers = createPodWorkers({
    clock,
    runtime: memory.runtime,
    setup: memorySetup().podSetup,
    node: { name: 'node-1', ips: [] },
    sources: ['api'],
    results: { get: (id, kind) => known.get(`${id} ${kind}`), subscribe: (given) => ((subscriber = given), () => {}) },
    prober: {
      start: () => (calls.push('probe'), { drain: () => calls.push('drain'), stop: () => calls.push('stop') }),
      callHook: async ({ path }) => (calls.push(path), {}),
    },
    status: { report: (facts) => reports.push(facts), forget: () => calls.push('forget'), withdrawal: async () => {} },
    recordEvent: (_, { reason }) => events.push(reason),
    ...options,
  });
  onTestFinished(() => workers.stop());
  workers.start();
  await clock.advance(0);
  const settling =
    (act) =>
    (...terms) => (act(...terms), clock.advance(0));
  const feed = workers.feed('api');
  return {
    clock,
    memory,
    workers,
    reports,
    events,
    calls,
    put: settling(feed.put),
    remove: settling(feed.remove),
    replace: settling(feed.replace),
    app: () => reports.at(-1).containers[0],
    states: () => memory.containers().map(({ instance }) => instance.state),
    answer: settling((kind, result) => {
      const change = { instanceId: memory.containers().at(-1).instance.id, kind, result };
      known.set(`${change.instanceId} ${kind}`, change);
      subscriber(change);
    }),
  };
}

it('takes a pod through its stages, and leaves nothing', async () => {
  const { put, remove, reports, events, calls, states } = await startWorkers();
  const probed = pod({ containers: [container('app', { readinessProbe: PROBE, lifecycle: { preStop: HOOK } })] });
  await put(probed);
  expect(states()).toEqual(['running']);
  await remove(probed);
  expect([...new Set(reports.map(({ stage }) => stage))]).toEqual(['active', 'terminating', 'stopped', 'finished']);
  expect(events).toEqual(['Pulling', 'Pulled', 'Created', 'Started', 'Killing']);
  expect(calls).toEqual(['probe', 'drain', '/bye', 'stop', 'forget']);
  expect(states()).toEqual([]);
});

it('reports probe results, and replaces an instance that fails', async () => {
  const { put, answer, app } = await startWorkers();
  await put(
    pod({ containers: [container('app', { startupProbe: PROBE, readinessProbe: PROBE, livenessProbe: PROBE })] }),
  );
  await answer('readiness', Result.Success);
  expect(app()).toMatchObject({ started: false, ready: false });
  await answer('startup', Result.Success);
  expect(app()).toMatchObject({ started: true, ready: true });
  await answer('liveness', Result.Failure);
  expect(app()).toMatchObject({
    started: false,
    ready: false,
    current: { attempt: 1 },
    previous: { exit: { message: 'Killed: its liveness probe GET / failed' } },
  });
});

it('reports why a container waits', async () => {
  const clock = createManualClock();
  const memory = memoryRuntime({ clock, pull: () => Promise.reject(new Error('not found')) });
  const { put, app } = await startWorkers({ clock, memory });
  await put(pod());
  expect(app().waiting).toEqual({ reason: 'ErrImagePull', message: 'not found' });
  await clock.advance(1000);
  expect(app().waiting.reason).toBe('ImagePullBackOff');
});

it('admits the oldest pods first, one at a time, and starts nothing of the rest', async () => {
  const admit = async ({ admitted }) => ([...admitted].length > 0 ? { reason: 'Full', message: 'no room' } : undefined);
  const { replace, memory, reports } = await startWorkers({ policies: { admit } });
  const born = (name, year) => pod({}, { name, creationTimestamp: `${year}-01-01T00:00:00Z` });
  await replace([born('young', 2029), born('old', 2028)]);
  expect(memory.containers().map(({ config }) => config.sandbox.pod.name)).toEqual(['old']);
  expect(reports.findLast(({ pod }) => pod.metadata.name === 'young').failure).toMatchObject({ rejected: true });
});

it.each([
  ['adopts what its source still has', [pod()], ['running']],
  ['removes what its source no longer has', [], []],
])('%s, once that has reported', async (_, pods, left) => {
  const first = await startWorkers();
  await first.put(pod());
  await first.workers.stop();
  const { clock, workers, replace, states, events } = await startWorkers({ clock: first.clock, memory: first.memory });
  await clock.advance(60_000);
  expect([states(), workers.isGone(uid)]).toEqual([['running'], false]);
  await replace(pods);
  expect([states(), workers.isGone(uid), events]).toEqual([left, pods.length === 0, []]);
});

it('logs what is not a pod, and goes on with the rest', async () => {
  const errors = [];
  const { replace, states } = await startWorkers({ log: { error: (message) => errors.push(message) } });
  await replace([{ metadata: { name: 'half' } }, pod()]);
  expect([errors, states()]).toEqual([['a source gave something that is not a pod'], ['running']]);
});

it('terminates every pod, takes no new one, and leaves no timer', async () => {
  const { clock, workers, put, states } = await startWorkers();
  await put(pod());
  await workers.terminateAll();
  await put(pod({}, { name: 'late' }));
  await workers.stop();
  expect([states(), clock.pendingTimers()]).toEqual([[], 0]);
});
