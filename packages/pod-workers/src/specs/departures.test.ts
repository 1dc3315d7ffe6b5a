import { onAbort, sleep } from '@podwright/contracts';
import { expect, it } from 'vitest';
import { container, exits, hang, lingers, pod, probe, run, sidecar, startNode, STUBBORN } from './node.test-kit';

// Where Podwright differs from the kubelet on purpose. docs/differences.md names these tests.

const withApp = (fields, spec) => pod({ containers: [container('app', fields)], ...spec });

it('finds a container ready within a quarter of the time that it took, and raises no event meanwhile', async () => {
  const node = await startNode(withApp({ readinessProbe: probe('ready', { periodSeconds: 60 }) }), {
    failing: ['ready'],
  });
  await node.wait(4);
  node.heal('ready');
  await node.wait(1);
  expect(node.isReady()).toBe(true);
  expect(node.said('Unhealthy')).toEqual([]);
  const attempts = node.probedAt('readiness').length;
  await node.wait(120);
  expect(node.probedAt('readiness')).toHaveLength(attempts + 2);
});

it.each(['startupProbe', 'livenessProbe'])('lets a %s kill no sooner than the kubelet might', async (kind) => {
  const node = await startNode(withApp({ [kind]: probe('sick', { initialDelaySeconds: 7 }) }), { failing: ['sick'] });
  await node.wait(40);
  expect(node.story(/term/)).toEqual(['37 term app']);
  expect(node.said('Unhealthy')).toHaveLength(3);
});

it("names the probe, the count and the last output in the killed container's status", async () => {
  const setup = () => ({ terminationMessage: async () => 'last words' });
  const node = await startNode(withApp({ livenessProbe: probe('healthz') }), { failing: ['healthz'], setup });
  await node.wait(30);
  expect(node.container('app').lastState.terminated.message).toBe(
    'Killed: its liveness probe GET /healthz failed 3 times in a row: sick\nlast words',
  );
});

it('publishes each exit during termination as it happens', async () => {
  const containers = [container('app'), container('slow')];
  const node = await startNode(pod({ containers }), { programs: { app: lingers(2), slow: lingers(20) } });
  await node.delete();
  await node.wait(30);
  expect(node.changes((_, of) => Object.keys(of('app').state)[0]).at(-1)).toBe('2 terminated');
  expect(node.readiness().at(-1)).toBe('2 false');
  expect(node.changes(({ phase }) => phase).at(-1)).toBe('20 Succeeded');
});

it.each([
  ['a postStart hook', withApp({ lifecycle: { postStart: run('sleep', '999') } }), {}],
  ['a pull', pod(), { pull: hang }],
  [
    'its volumes',
    pod(),
    { setup: () => ({ prepare: (_, signal) => new Promise((_, reject) => onAbort(signal, reject)) }) },
  ],
])('deletes a pod at once, without waiting for %s', async (_, held, options) => {
  const node = await startNode(held, options);
  await node.wait(5);
  await node.delete();
  expect(node.view()).toMatchObject({ stage: 'finished', at: 5 });
});

it.each([
  ['a stop', {}],
  ['a preStop hook', { lifecycle: { preStop: run('sleep', '999') } }],
])('cuts %s short for a shorter grace period', async (_, fields) => {
  const node = await startNode(withApp(fields), { programs: { app: STUBBORN } });
  await node.delete(600);
  await node.wait(10);
  await node.delete(5);
  await node.wait(60);
  expect(node.story(/exit/)).toEqual([`${fields.lifecycle ? 17 : 15} exit app 137`]);
});

it.each([false, true])(
  'restarts a sidecar that dies during the drain, until its turn (new agent: %s)',
  async (isNew) => {
    const node = await startNode(pod({ initContainers: [sidecar('proxy')] }), { programs: { app: lingers(20) } });
    await node.delete();
    await node.wait(3);
    if (isNew) await node.restart();
    node.instance('proxy').exit(1);
    await node.wait(30);
    expect(node.story(/proxy/).slice(1)).toEqual([
      '3 exit proxy 1',
      '3 start proxy',
      '20 term proxy',
      '20 exit proxy 0',
    ]);
    expect(node.status().phase).toBe('Succeeded');
  },
);

it("shows a sidecar's CrashLoopBackOff in a Never pod", async () => {
  const programs = { proxy: exits(1) };
  const node = await startNode(pod({ restartPolicy: 'Never', initContainers: [sidecar('proxy')] }), { programs });
  await node.wait(5);
  expect(node.container('proxy').state.waiting.reason).toBe('CrashLoopBackOff');
});

it('has the runtime end the command of an exec probe at its timeout', async () => {
  const ends = [];
  const exec = (_, signal) => sleep(node.clock, 60_000, signal).finally(() => ends.push(node.now()));
  const livenessProbe = { ...run('check'), timeoutSeconds: 2 };
  const node = await startNode(withApp({ livenessProbe }), { programs: { app: { exec } } });
  await node.wait(25);
  expect(ends).toEqual([12, 22]);
  expect(node.said('Unhealthy')[0]).toBe('Liveness probe failed: command timed out: "check" timed out after 2s');
});
