import { sleep } from '@podwright/contracts';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import './volume-manager';
import { createWorld, grpcError, inUseName, podUsing } from './world.test-kit';

// SEEDS=5000 runs more; SEEDS=1 FIRST_SEED=1234 runs one again.
const count = Number(process.env.SEEDS ?? 150);
const first = Number(process.env.FIRST_SEED ?? 1);

const CLAIMS = { a: ['one'], b: ['one', 'two'], c: ['two'], d: ['raw'], e: ['raw'] };
const FAULTS = [
  {},
  { error: 'INTERNAL' },
  { error: 'UNAVAILABLE' },
  { error: 'UNAVAILABLE', applies: true },
  { afterMs: 3000 },
  // It takes effect after the agent's deadline.
  { afterMs: 150_000 },
];

const scenario = fc.record({
  faults: fc.array(fc.constantFrom(...FAULTS), { maxLength: 14 }),
  steps: fc.array(
    fc.oneof(
      { weight: 4, arbitrary: fc.record({ toggle: fc.constantFrom(...Object.keys(CLAIMS)) }) },
      { weight: 4, arbitrary: fc.record({ waitMs: fc.constantFrom(0, 30, 1000, 10_000, 125_000) }) },
      { weight: 2, arbitrary: fc.record({ dieAfter: fc.nat(90) }) },
      { weight: 1, arbitrary: fc.record({ hasDriver: fc.boolean() }) },
    ),
    { minLength: 6, maxLength: 24 },
  ),
});

/** Plays the pod workers: it prepares each pod, and releases one that is deleted until that succeeds. */
async function simulate({ faults, steps }, alter?) {
  const world = createWorld({ driverSpec: {} });
  const { clock, mounts, files, broken } = world;
  for (const name of ['one', 'two']) world.claim(name);
  world.claim('raw', { volumeMode: 'Block' });
  world.setNode({ volumesAttached: ['one', 'two', 'raw'].map((handle) => ({ name: inUseName(handle) })) });
  const pods = new Map();
  const left = [...faults];
  let [agent, hasDriver, untilDeath, made] = [undefined, true, Infinity, 0];
  world.fault = () => left.shift();
  const mountsOf = (uid) => [...mounts.keys()].filter((point) => point.split('/').includes(uid));

  async function work(own, entry) {
    const { uid } = entry.pod.metadata;
    await own.started;
    if (!entry.deletion.signal.aborted) {
      await own.prepare(entry.pod, entry.deletion.signal).then(
        () => (entry.runs = true),
        () => {},
      );
      await sleep(clock, 1e9, AbortSignal.any([entry.deletion.signal, own.host.signal])).catch(() => {});
    }
    if (own !== agent) return;
    entry.runs = false;
    while (
      await own.release(uid).then(
        () => false,
        () => true,
      )
    )
      await sleep(clock, 10_000, own.host.signal);
    if (mountsOf(uid).length > 0) broken.push(`${uid} was released while it had a mount`);
    for (const path of files.keys()) if (path.startsWith(`/k/pods/${uid}/`)) files.delete(path);
    pods.delete(uid);
  }

  async function restart() {
    agent?.kill();
    agent = undefined;
    const own = (agent = await world.startAgent({ alter }));
    for (const entry of pods.values()) work(own, entry).catch(() => {});
    await own.started;
    if (hasDriver) own.register().catch(() => {});
  }

  world.onStep = () => {
    for (const [uid, { runs, pod }] of pods) {
      if (runs && mountsOf(uid).length < pod.spec.volumes.length) broken.push(`${uid} runs without its volume`);
    }
    if (untilDeath-- === 0) void restart();
  };

  async function setDriver(wanted) {
    if (wanted === hasDriver) return;
    await clock.advance(0);
    if ((hasDriver = wanted)) agent.register().catch(() => {});
    else agent.deregister();
  }

  await restart();
  for (const { toggle, waitMs = 0, dieAfter, hasDriver: wanted } of steps) {
    const live = [...pods.values()].find(({ kind, deletion }) => kind === toggle && !deletion.signal.aborted);
    if (live) live.deletion.abort();
    else if (toggle) {
      const pod = podUsing(`${toggle}${++made}`, CLAIMS[toggle], { block: CLAIMS[toggle][0] === 'raw' });
      pods.set(pod.metadata.uid, { kind: toggle, pod, deletion: new AbortController() });
      work(agent, pods.get(pod.metadata.uid)).catch(() => {});
    }
    if (dieAfter !== undefined) untilDeath = dieAfter;
    if (wanted !== undefined) await setDriver(wanted);
    await clock.advance(waitMs);
  }

  // Once the faults end, every pod gets its volumes, and every volume is given back.
  [left.length, untilDeath] = [0, Infinity];
  await setDriver(true);
  await clock.advance(300_000);
  for (const [uid, { runs }] of pods) if (!runs) broken.push(`${uid} neither runs nor is gone`);
  for (const { deletion } of pods.values()) deletion.abort();
  await clock.advance(60_000);
  const records = [...files.keys()].filter((path) => path.endsWith('vol_data.json'));
  const { volumesInUse } = world.node.status;
  agent.kill();
  return [
    ...new Set([
      ...broken,
      ...[...pods.keys(), ...mounts.keys(), ...records, ...volumesInUse].map((what) => `${what} is left`),
    ]),
  ];
}

const scenarioOf = (seed) => fc.sample(scenario, { seed, numRuns: 1, unbiased: true })[0];

it(
  `keeps its promises through ${count} histories of driver faults and deaths`,
  { timeout: 60_000 + count * 500 },
  async () => {
    for (let seed = first; seed < first + count; seed++)
      expect(await simulate(scenarioOf(seed)), `seed ${seed}`).toEqual([]);
  },
);

const withCalls = (change) => (machine) => ({
  ...machine,
  connect: () => ({
    close() {},
    call: (method, request) => change(method, () => machine.connect().call(method, request)),
  }),
});

it.each([
  [
    'writes no record',
    (machine) => ({ ...machine, writeText: (path) => machine.makeFolder(`${path}.new`) }),
    /may be mounted|is left/,
  ],
  [
    'takes a refused teardown for a finished one',
    withCalls((method, call) =>
      call().catch((error) => Promise.reject(method.includes('Un') ? grpcError('NOT_FOUND') : error)),
    ),
    /may be mounted|is left/,
  ],
  [
    'removes a mount point without a look at the mount table',
    (machine) =>
      withCalls((method, call) => (method === 'NodeUnpublishVolume' ? {} : call()))({
        ...machine,
        mountTypeAt: async () => {},
      }),
    /removed at or under a mount point/,
  ],
])('catches an agent that %s', { timeout: 120_000 }, async (_, bug, finding) => {
  let found;
  for (let seed = 1; seed <= 300 && !found; seed++)
    found = (await simulate(scenarioOf(seed), bug)).find((text) => finding.test(text));
  expect(found).toMatch(finding);
});
