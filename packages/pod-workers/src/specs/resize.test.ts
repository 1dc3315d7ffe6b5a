import { podAmountOf, qosClassOf } from '@podwright/pod-model';
import { describe, expect, it } from 'vitest';
import { container, hang, lingers, pod, ROLES, startNode } from './node.test-kit';

const exactly = (cpu, memory = 100) => ({ requests: { cpu: `${cpu}m`, memory }, limits: { cpu: `${cpu}m`, memory } });
const sized = (name, resources, fields, spec) =>
  pod({ containers: [container('app', { resources, ...fields })], ...spec }, { name, uid: name });
const resizeConditions = (node, uid) =>
  node.status(uid).conditions.flatMap(({ type, reason }) => (type.startsWith('PodResize') ? `${type} ${reason}` : []));

/** A node of 1000 millicores, whose story has each change of a cgroup. `before` may hold up or fail such a change. */
async function startResizing(pods, options) {
  const before = (what) => node.before?.(what);
  const setup = () => ({
    async resize(pod) {
      await before('pod');
      node.note(`cgroup pod ${podAmountOf(pod, 'limits', 'cpu')} ${qosClassOf(pod)}`);
    },
  });
  const runtime = (real) => ({
    stats: { usage: async () => ({ workingSetBytes: node.usedBytes ?? 0 }) },
    async updateResources(id, resources, signal) {
      await before('container');
      await real.updateResources(id, resources, signal);
      node.note(`cgroup ${id.replace(/-\d+$/, '')} ${resources.cpuQuotaMicros / 100}`);
    },
  });
  const node = await startNode(pods, { setup, runtime, workers: { allocatable: () => ({ cpu: '1' }) }, ...options });
  node.resize = (resources, uid, name = 'app') =>
    node.edit(({ spec }) => {
      [...(spec.initContainers ?? []), ...spec.containers].find((one) => one.name === name).resources = resources;
    }, uid);
  node.cgroups = () => node.story(/cgroup/).map((line) => line.replace(/^\S+ cgroup | Guaranteed$/g, ''));
  return node;
}

describe.each(ROLES)('%s', (_, place) => {
  it.each([300, 100])('goes from 200 to %i millicores with no restart', async (cpu) => {
    const node = await startResizing(pod(place(container('app', { resources: exactly(200) }))));
    await node.resize(exactly(cpu));
    expect(node.instance('app').resources).toMatchObject({ cpuQuotaMicros: cpu * 100 });
    const resources = exactly(cpu);
    expect(node.container('app')).toMatchObject({ restartCount: 0, resources, allocatedResources: resources.requests });
    expect([resizeConditions(node), node.said('ResizeCompleted').length]).toEqual([[], 1]);
    expect(node.readiness()).toEqual(['0 false', '0 true']);
  });
});

it.each([
  [300, ['pod 300', 'app 300', 'pod 300']],
  [100, ['pod 200', 'app 100', 'pod 100']],
])("grows the pod's cgroup first and shrinks it last, in one QoS class (to %i)", async (cpu, steps) => {
  const node = await startResizing(sized('web', exactly(200)));
  await node.resize(exactly(cpu));
  expect(node.cgroups()).toEqual(steps);
});

it('shows what is allocated and what is in force while it fails, and tries again', async () => {
  const node = await startResizing(sized('web', exactly(200)));
  node.before = (what) => what === 'container' && Promise.reject(new Error('device busy'));
  await node.resize(exactly(300));
  await node.wait(5);
  expect(node.condition('PodResizeInProgress')).toMatchObject({ reason: 'Error', message: 'device busy' });
  expect(node.container('app')).toMatchObject({ resources: exactly(200), allocatedResources: { cpu: '300m' } });
  node.before = undefined;
  await node.wait(10);
  expect([node.container('app').resources, resizeConditions(node)]).toEqual([exactly(300), []]);
});

it('does not lower a memory limit below what the container uses', async () => {
  const node = await startResizing(sized('web', exactly(200, 100)));
  node.usedBytes = 80;
  await node.resize(exactly(200, 50));
  expect(node.condition('PodResizeInProgress').message).toMatch(/^cannot decrease memory limits/);
  node.usedBytes = 40;
  await node.wait(10);
  expect(node.instance('app').resources.memoryBytes).toBe(50);
});

it('restarts a container, with no back-off, for the resource that its resizePolicy names', async () => {
  const resizePolicy = [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }];
  const web = sized('web', exactly(200), { resizePolicy }, { restartPolicy: 'OnFailure' });
  const node = await startResizing(web, { programs: { app: lingers(1) } });
  await node.resize(exactly(300));
  for (const memory of [200, 50, 70]) {
    await node.resize(exactly(300, memory));
    await node.wait(2);
    expect([node.instance('app').config.resources.memoryBytes, resizeConditions(node)]).toEqual([memory, []]);
  }
  expect(node.story(/start/)).toEqual([0, 1, 3, 5].map((at) => `${at} start app`));
  expect(node.said('Killing')[0]).toBe('Container app resize requires restart');
});

it("starts a container that was not running with its new resources, once the pod's cgroup has grown", async () => {
  const node = await startResizing(sized('web', exactly(200)));
  node.before = () => new Promise((resolve) => node.clock.after(1000, resolve));
  await node.resize(exactly(300));
  node.instance('app').exit(1);
  await node.wait(5);
  expect(node.story(/cgroup|start/)).toMatchObject({ 1: '1 cgroup pod 300 Guaranteed', 3: '2 start app', length: 4 });
  expect(node.instance('app').config.resources.cpuQuotaMicros).toBe(30_000);
});

it("keeps the pod's cgroup large until an instance that an earlier agent only created has its new limits", async () => {
  let canStart = false;
  const runtime = (real) => ({
    startContainer: (...args) => (canStart ? real.startContainer(...args) : hang()),
    updateResources: (...args) => (node.note('cgroup app'), real.updateResources(...args)),
  });
  const node = await startResizing(sized('web', exactly(200)), { runtime });
  await node.stop();
  await node.resize(exactly(100));
  canStart = true;
  await node.start();
  await node.wait(1);
  expect(node.cgroups()).toEqual(['pod 200', 'app', 'pod 100']);
});

it.each([
  [exactly(2000), "Node didn't have enough capacity: cpu, requested: 2000, capacity: 1000"],
  [
    { ...exactly(200), requests: { cpu: '100m' } },
    "a resize cannot change the pod's QoS class from Guaranteed to Burstable",
  ],
  [{ requests: exactly(200).requests }, 'a resize cannot remove the cpu limit of container app'],
  [
    { limits: { ...exactly(200).limits, 'a.b/c': 1 } },
    'only cpu and memory can be resized, not a.b/c of container app',
  ],
])('answers %j as Infeasible, and changes nothing until it is replaced', async (resources, message) => {
  const node = await startResizing(sized('web', exactly(200)));
  await node.resize(resources);
  await node.restart();
  expect(node.condition('PodResizePending')).toMatchObject({ reason: 'Infeasible', message });
  expect([node.container('app').resources, node.cgroups()]).toEqual([exactly(200), []]);
  await node.resize(exactly(300));
  expect([node.container('app').resources, resizeConditions(node)]).toEqual([exactly(300), []]);
});

describe('one that does not fit beside the other pods', () => {
  it.each([
    ['is deleted', (node) => node.remove('big')],
    ['shrinks', (node) => node.resize(exactly(100), 'big')],
  ])('is Deferred until one %s', async (_, makeRoom) => {
    const node = await startResizing([sized('web', exactly(200)), sized('big', exactly(700))]);
    await node.resize(exactly(600));
    await node.wait(60);
    expect([resizeConditions(node), node.said('ResizeDeferred').length]).toEqual([['PodResizePending Deferred'], 1]);
    await makeRoom(node);
    expect([node.container('app').resources, resizeConditions(node)]).toEqual([exactly(600), []]);
  });

  it('gives way to one of higher priority', async () => {
    const high = sized('high', exactly(100), {}, { priority: 10 });
    const node = await startResizing([sized('low', exactly(100)), high, sized('big', exactly(700))]);
    for (const uid of ['low', 'high']) await node.resize(exactly(600), uid);
    await node.remove('big');
    expect(['low', 'high'].map((uid) => resizeConditions(node, uid))).toEqual([['PodResizePending Deferred'], []]);
  });

  it('counts for admission with what it has, also before a new agent has given it a worker', async () => {
    const node = await startResizing(sized('web', exactly(200)));
    await node.resize(exactly(2000));
    await node.stop();
    const seen = [];
    const admit = async ({ admitted }) =>
      void seen.push(...[...admitted].map((one) => podAmountOf(one, 'requests', 'cpu')));
    await node.start({ silent: true, policies: { admit }, otherSources: { file: [sized('static', exactly(100))] } });
    expect(seen).toEqual([200]);
  });
});

describe.each([0, 1, 2])('one whose agent stops at step %i', (step) => {
  it.each([
    ['goes on', 100],
    ['is taken back', 200],
    ['is changed', 300],
  ])('%s', async (_, cpu) => {
    const node = await startResizing(sized('web', exactly(200)));
    let steps = 0;
    node.before = () => steps++ === step && hang();
    await node.resize(exactly(100));
    await node.stop();
    await node.resize(exactly(cpu));
    await node.start();
    expect(node.cgroups().at(-1)).toBe(`pod ${cpu}`);
    expect(node.instance('app').resources.cpuQuotaMicros).toBe(cpu * 100);
    expect(node.container('app')).toMatchObject({ restartCount: 0, resources: exactly(cpu) });
    expect(resizeConditions(node)).toEqual([]);
  });
});
