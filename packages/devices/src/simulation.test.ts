import { container, seconds, sidecar } from '@podwright/testing';
import { expect, it } from 'vitest';
import { createNode, gpus, user } from './node.test-kit';

const IDS = ['a', 'b', 'c', 'd'];
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 12) }, (_, index) => index + 1);
const STEPS = 60;

/** Pods come and go while the agent is killed, the node reboots, the plugin dies and checkpoints are lost. */
async function simulate(seed, wrapHost?) {
  let state = seed * 7919;
  const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
  const anyOf = (list) => list[below(list.length || 1)];
  const faults = new Set<string>();
  const ran = new Set<string>();

  function check() {
    const holders = new Map();
    for (const [name, ids] of Object.entries(node.running())) {
      ran.add(name);
      if (!ids) faults.add(`${name} runs with no device`);
      for (const id of ids?.split(',') ?? []) {
        if (holders.has(id)) faults.add(`${holders.get(id)} and ${name} both have ${id}`);
        holders.set(id, name);
      }
    }
  }
  const options = { getPreferredAllocationAvailable: seed % 2 === 0 };
  const node = createNode(IDS, { latency: () => below(300), options, wrapHost, onStart: check });
  const register = () => void node.register().catch(() => {});
  async function restart(meanwhile = async () => {}) {
    node.kill();
    await meanwhile();
    await node.start();
    if (below(4) > 0) register();
  }

  let serial = 0;
  function add() {
    const initContainers = anyOf([[], [], [container('init', gpus(2))], [sidecar('side', gpus(1))]]);
    node.put(user(`pod-${++serial}`, 1 + below(2), { initContainers }));
  }
  const remove = () => node.remove(anyOf([...node.pods.keys()]));
  const moves = [
    ...[add, add, add, remove, remove, remove, register, register],
    () => restart(),
    () => restart(async () => void node.pods.delete(anyOf([...node.pods.keys()]))),
    () => restart(node.stopEverything),
    () => restart(async () => node.disk.remove(anyOf(await node.disk.load())?.pod.metadata.uid)),
    () => node.stopPlugin(),
    () => node.setHealth(anyOf(IDS), below(3) > 0),
    () => anyOf(node.machine.containers())?.exit(1),
  ];

  await node.start();
  register();
  await node.clock.advance(seconds(2));
  for (let step = 0; step < STEPS; step++) {
    await anyOf(moves)();
    await node.clock.advance(anyOf([0, below(300), below(1000), below(3000)]));
  }

  // No device has leaked: once all pods have gone, one pod can have them all.
  for (const name of [...node.pods.keys()]) node.remove(name);
  node.unhealthy.clear();
  register();
  await node.clock.advance(seconds(10));
  node.put(user('last', IDS.length));
  await node.clock.advance(seconds(10));
  if (node.running()['last/app'] !== IDS.join())
    faults.add(`the last pod waits: ${JSON.stringify(node.statusOf('last'))}`);
  node.kill();
  return { faults: [...faults].map((fault) => `seed ${seed}: ${fault}`), ran: ran.size };
}

it('never gives a device to two live pods, whenever the agent dies', { timeout: SEEDS.length * 10_000 }, async () => {
  let ran = 0;
  for (const seed of SEEDS) {
    const result = await simulate(seed);
    expect(result.faults).toEqual([]);
    ran += result.ran;
  }
  expect(ran).toBeGreaterThan(3 * SEEDS.length);
});

it.each([
  [
    'counts only the pods that are not stopping',
    (host) => {
      const uids = () => host.state.uids().filter((uid) => host.pods.get(uid)?.stage === 'active');
      return { ...host, state: { ...host.state, uids } };
    },
  ],
  [
    'counts only what this run of the agent has allocated',
    (host) => {
      const restored = host.state.uids();
      return {
        ...host,
        state: { ...host.state, uids: () => host.state.uids().filter((uid) => !restored.includes(uid)) },
      };
    },
  ],
  [
    'overlooks a running pod whose checkpoint is lost',
    (host) => {
      const list = async (options) => (options.uid ? host.runtime.list(options) : []);
      return { ...host, runtime: { ...host.runtime, list } };
    },
  ],
])('catches a plugin that %s', { timeout: SEEDS.length * 10_000 }, async (_, plantBug) => {
  let faults = [];
  for (const seed of SEEDS) {
    faults = (await simulate(seed, plantBug)).faults.filter((fault) => fault.includes('both have'));
    if (faults.length > 0) break;
  }
  expect(faults).not.toEqual([]);
});
