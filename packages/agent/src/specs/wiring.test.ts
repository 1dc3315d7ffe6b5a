import { garbageCollection } from '@podwright/node';
import { describe, expect, it } from 'vitest';
import { container, exits, hang, pod, probe, startNode } from './node.test-kit';

const { uid } = pod().metadata;

describe('the checkpoint', () => {
  it('holds nothing up when it cannot be written, warns once, and is written later', async () => {
    const node = await startNode([]);
    node.onWrite = () => Promise.reject(new Error('disk full'));
    await node.put(pod());
    await node.wait(60);
    expect(node.story()).toEqual(['0 start app']);
    expect(node.logs).toMatchObject([{ level: 'warn', error: 'disk full' }]);
    node.onWrite = undefined;
    await node.wait(10);
    expect((await node.checkpoints())[0].sections['status-manager'].phase).toBe('Running');
  });

  it('holds a pod up only for a moment when the disk hangs', async () => {
    const node = await startNode([]);
    node.onWrite = hang;
    await node.put(pod());
    await node.wait(4);
    expect(node.isReady(pod().metadata.uid)).toBe(true);
  });

  it('has its pods listed before any source starts', async () => {
    const node = await startNode(pod());
    let listed;
    await node.restart({ silent: true, plugins: [{ name: 'p', start: (host) => void (listed = host.pods.list()) }] });
    expect(listed).toMatchObject([{ source: 'api', pod: { status: { phase: 'Running' } } }]);
  });

  it('keeps what a plugin sets during admission', async () => {
    const admit = async (soFar, { host }) => (await host.state.set(uid, 'reserved'), soFar);
    const node = await startNode(pod(), { plugins: [{ name: 'p', admit }] });
    expect((await node.checkpoints())[0].sections['plugin:p']).toBe('reserved');
  });
});

it.each([
  ["the node's setting", { agent: { backoff: { maxMs: 15_000 } } }, [0, 1, 12, 28]],
  ['a plugin', { plugins: [{ name: 'p', backoff: () => ({ initialMs: 4000, maxMs: 9000 }) }] }, [0, 1, 6, 15, 25]],
  [
    "the operator's floor",
    { plugins: [{ name: 'p', backoff: () => ({ initialMs: 1, maxMs: 1 }) }], agent: { minRestartBackoffMs: 9000 } },
    [0, 1, 11, 21],
  ],
])('has the back-off follow %s', async (_, options, times) => {
  const node = await startNode(pod(), { programs: { app: exits(1) }, ...options });
  await node.wait(30);
  expect(node.story(/start/)).toEqual(times.map((time) => `${time} start app`));
});

it('passes on resetReadinessOnRestart', async () => {
  const node = await startNode(pod({ containers: [container('app', { readinessProbe: probe('ready') })] }));
  await node.wait(5);
  await node.restart({ agent: { resetReadinessOnRestart: true } });
  expect(node.readiness()).toEqual(['0 false', '0 true', '5 false', '5 true']);
});

it('passes on probeHosts', async () => {
  const readinessProbe = { tcpSocket: { host: '127.0.0.1', port: 9 } };
  const node = await startNode(pod({ containers: [container('app', { readinessProbe })] }), {
    agent: { probeHosts: 'pod-only' },
  });
  await node.wait(10);
  expect(node.said('Unhealthy')[0]).toMatch(/is not an address of the pod/);
});

it("holds a resize to what the node's report makes allocatable", async () => {
  const plugins = [
    { name: 'p', start: (host) => host.nodeReport.set({ capacity: { cpu: '2' }, allocatable: { cpu: '2' } }) },
  ];
  const node = await startNode(pod({ containers: [container('app', { resources: { requests: { cpu: '1' } } })] }), {
    plugins,
  });
  await node.edit(({ spec }) => (spec.containers[0].resources.requests.cpu = '3'));
  expect(node.condition('PodResizePending').message).toMatch(/cpu, requested: 3000, capacity: 2000/);
});

it('collects a folder whose pod went with its checkpoint, when the agent ended half way through removing it', async () => {
  let isStuck = true;
  const setup = (real) => ({ remove: (...call) => (isStuck ? hang() : real.remove(...call)) });
  const node = await startNode(pod(), { setup, plugins: [garbageCollection()] });
  await node.remove();
  expect([await node.held(), await node.host.setup.list()]).toEqual([[], [pod().metadata.uid]]);
  isStuck = false;
  await node.restart({ loseCheckpoints: true });
  await node.wait(60);
  expect(await node.host.setup.list()).toEqual([]);
});
