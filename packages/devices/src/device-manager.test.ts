import { container, pod, seconds, sidecar } from '@podwright/testing';
import { expect, it, onTestFinished } from 'vitest';
import { createNode, GPU, gpus, user } from './node.test-kit';

async function startNode(ids, options = {}, latency = undefined) {
  const node = createNode(ids, { options, latency });
  const settle = (time = 5) => node.clock.advance(seconds(time));
  const register = () => Promise.all([node.register(), settle()]);
  const run = (...pods) => (pods.forEach(node.put), settle());
  async function restart(meanwhile = () => {}) {
    node.kill();
    await meanwhile();
    await node.start();
    await settle();
  }
  const callsOf = (method) => node.calls.filter(([name]) => name === method).map(([, request]) => request);
  const allocated = () => callsOf('Allocate').map(({ containerRequests }) => containerRequests[0].ids.join());
  const counts = () => [node.report().capacity[GPU], node.report().allocatable[GPU]];
  await node.start();
  await register();
  onTestFinished(() => node.kill());
  return { ...node, settle, register, run, restart, callsOf, allocated, counts };
}

const rejected = (why) => ({
  phase: 'Failed',
  reason: 'UnexpectedAdmissionError',
  message: `Pod was rejected: Allocate failed due to ${why}, which is unexpected`,
});

it("gives an init container's devices to those after it, and not a sidecar's", async () => {
  const node = await startNode(['a', 'b', 'c', 'd'], { getPreferredAllocationAvailable: true });
  await node.run(user('web', 2, { initContainers: [container('init', gpus(2)), sidecar('side', gpus(1))] }));
  expect(node.allocated()).toEqual(['d,c', 'd', 'c,b']);
  expect(node.callsOf('GetPreferredAllocation').map(({ containerRequests }) => containerRequests[0])).toEqual([
    { available: ['a', 'b', 'c', 'd'], mustInclude: [], allocationSize: 2 },
    { available: ['c', 'a', 'b'], mustInclude: ['c'], allocationSize: 2 },
  ]);
});

it('follows a preference only as far as its devices are free', async () => {
  const node = await startNode(['a', 'b', 'c'], { getPreferredAllocationAvailable: true });
  node.answers.GetPreferredAllocation = () => ({ containerResponses: [{ ids: ['unknown', 'c', 'c'] }] });
  await node.run(user('first', 1));
  await node.run(user('second', 2));
  expect(node.running()).toEqual({ 'first/app': 'c', 'second/app': 'a,b' });
});

it("refuses a pod that finds too few, in the kubelet's words", async () => {
  const node = await startNode(['a', 'b', 'c']);
  await node.run(user('first', 2), user('second', 2));
  const why = `requested number of devices unavailable for ${GPU}. Requested: 2, Available: 1`;
  expect(node.statusOf('second')).toMatchObject(rejected(why));
  node.stopPlugin();
  await node.settle();
  await node.run(user('third', 1));
  expect(node.statusOf('third')).toMatchObject(
    rejected(`no healthy devices present; cannot allocate unhealthy devices ${GPU}`),
  );
});

it("does not count a pod's unhealthy device against the healthy ones", async () => {
  const node = await startNode(['a', 'b']);
  await node.run(user('first', 1));
  node.setHealth('a', false);
  await node.run(user('second', 1));
  expect([node.counts(), node.running()]).toEqual([[2, 1], { 'first/app': 'a', 'second/app': 'b' }]);
});

it("leaves the node's other shortages standing", async () => {
  const node = await startNode(['a']);
  await node.restart();
  await node.run(user('web', 1, { initContainers: [container('init', { resources: { requests: { cpu: 2 } } })] }));
  expect(node.statusOf('web').reason).toBe('OutOfcpu');
});

it.each([0, 200])('has a pod wait for the device of one that is still stopping, if writes take %i ms', async (ms) => {
  const node = await startNode(['a'], {}, () => ms);
  await node.run(user('old', 1));
  node.remove('old');
  node.put(user('new', 1));
  await node.settle(1);
  expect(node.running()).toEqual({ 'old/app': 'a' });
  await node.settle();
  expect(node.running()).toEqual({ 'new/app': 'a' });
});

it.each([
  ['fails', () => Promise.reject(new Error('no driver')), 'no driver'],
  ['hangs', () => new Promise(() => {}), `The device plugin for ${GPU} took longer than 120 s`],
  ['answers nothing', () => ({ containerResponses: [] }), `an empty answer from the device plugin for ${GPU}`],
])('fails a pod whose Allocate %s, holds up no other, and keeps no device', async (_, Allocate, why) => {
  const node = await startNode(['a']);
  const sound = node.answers.Allocate;
  node.answers.Allocate = Allocate;
  await node.run(user('first', 1), pod({}, { name: 'plain' }));
  expect(node.statusOf('plain').phase).toBe('Running');
  await node.settle(120);
  expect(node.statusOf('first')).toMatchObject(rejected(why));
  node.answers.Allocate = sound;
  await node.run(user('second', 1));
  expect(node.running()['second/app']).toBe('a');
});

it('calls PreStartContainer before each instance, and starts none while it fails', async () => {
  const node = await startNode(['a'], { preStartRequired: true });
  await node.run(user('web', 1));
  node.machine.containers()[0].exit(1);
  await node.settle();
  expect([node.callsOf('PreStartContainer'), node.allocated()]).toEqual([[{ ids: ['a'] }, { ids: ['a'] }], ['a']]);
  node.answers.PreStartContainer = () => Promise.reject(new Error('reset failed'));
  node.machine.containers().at(-1).exit(1);
  await node.settle(30);
  expect(node.running()).toEqual({});
  expect(node.statusOf('web').containerStatuses[0].state.waiting.message).toContain('reset failed');
});

it('restarts a container with its devices while their plugin is away', async () => {
  const node = await startNode(['a']);
  await node.run(user('web', 1));
  await node.restart();
  node.machine.containers()[0].exit(1);
  await node.settle();
  expect([node.counts(), node.running()]).toEqual([[1, 0], { 'web/app': 'a' }]);
});

it('has pods wait for their plugin after a reboot, however long, and replaces a device that has broken', async () => {
  const node = await startNode(['a', 'b', 'c', 'd']);
  await node.run(user('first', 1), user('second', 1));
  await node.restart(node.stopEverything);
  await node.run(user('third', 1), user('greedy', 5));
  await node.settle(900);
  expect([node.counts(), node.running()]).toEqual([[0, 0], {}]);
  expect(JSON.stringify(node.statusOf('third'))).toContain(`Waiting for the device plugin for ${GPU} to register`);
  node.setHealth('b', false);
  await node.register();
  await node.settle(30);
  expect(node.running()).toEqual({ 'first/app': 'a', 'second/app': 'c', 'third/app': 'd' });
  expect([node.allocated(), node.statusOf('greedy').reason]).toEqual([
    ['a', 'b', 'c', 'd'],
    'UnexpectedAdmissionError',
  ]);
});

it('has a pod wait for its plugin after a reboot that left a container created and not started', async () => {
  const node = await startNode(['a']);
  const { runtime } = node.machine;
  const { startContainer } = runtime;
  runtime.startContainer = () => new Promise(() => {});
  await node.run(user('web', 1));
  runtime.startContainer = startContainer;
  await node.restart(node.stopEverything);
  expect(JSON.stringify(node.statusOf('web'))).toContain('Waiting for the device plugin');
  await node.register();
  await node.settle(30);
  expect(node.running()).toEqual({ 'web/app': 'a' });
});

it('withholds a resource while a pod runs whose record is lost, and fails that pod at its next restart', async () => {
  const node = await startNode(['a', 'b']);
  await node.run(user('lost', 1));
  await node.restart(() => node.disk.remove(node.pods.get('lost').metadata.uid));
  await node.register();
  await node.run(user('next', 1));
  expect(JSON.stringify(node.statusOf('next'))).toContain('default/lost, which may hold any device');
  node.machine.containers()[0].exit(1);
  await node.settle();
  expect([node.statusOf('lost').phase, node.running()]).toEqual(['Failed', { 'next/app': 'a' }]);
});

it('keeps the capacity of a plugin that has gone for five minutes', async () => {
  const node = await startNode(['a', 'b']);
  node.stopPlugin();
  await node.settle(299);
  expect(node.counts()).toEqual([2, 0]);
  await node.settle(2);
  expect(node.counts()).toEqual([undefined, undefined]);
});

it('keeps the devices of a plugin that replaces another', async () => {
  const node = await startNode(['a', 'b']);
  await node.register();
  await node.settle(600);
  expect(node.counts()).toEqual([2, 2]);
});

it('starts a pod whose extended resource no plugin has', async () => {
  const node = await startNode(['a']);
  await node.run(pod({ containers: [container('app', { resources: { limits: { 'example.com/licence': 1 } } })] }));
  expect([node.statusOf('web').phase, node.allocated()]).toEqual(['Running', []]);
});
