import { describe, expect, it } from 'vitest';
import { container, exits, lingers, pod, POLICIES, probe, run, sidecar, startNode, STUBBORN } from './node.test-kit';

it('keeps the declared order among init containers and sidecars, and the sidecars run on', async () => {
  const initContainers = [container('i1'), sidecar('s1'), container('i2'), sidecar('s2'), container('i3')];
  const programs = { i1: exits(0), i2: exits(0), i3: exits(0), app: exits(0) };
  const node = await startNode(pod({ restartPolicy: 'Never', initContainers }), { programs });
  await node.wait(10);
  expect(node.story()).toEqual([
    ...['0 start i1', '1 exit i1 0', '1 start s1', '1 start i2', '2 exit i2 0', '2 start s2', '2 start i3'],
    ...['3 exit i3 0', '3 start app', '4 exit app 0', '4 term s2', '4 exit s2 0', '4 term s1', '4 exit s1 0'],
  ]);
});

describe.each(POLICIES)('under %s, a sidecar', (restartPolicy) => {
  const start = (initContainers, programs) => startNode(pod({ restartPolicy, initContainers }), { programs });
  const outcome = restartPolicy === 'Always' ? 'Running' : 'Succeeded';
  const afterFailedInit = restartPolicy === 'Never' ? 'Failed' : 'Pending';

  it('lets a later init container run, is not restarted, and does not keep the pod from completing', async () => {
    const node = await start([sidecar('proxy'), container('init')], { init: exits(0), app: exits(0, 5) });
    await node.wait(60);
    expect(node.story(/start/).slice(0, 3)).toEqual(['0 start proxy', '0 start init', '1 start app']);
    expect([node.status().phase, node.restartCounts().proxy]).toEqual([outcome, 0]);
  });

  it('is restarted alone for a new image', async () => {
    const node = await start([sidecar('proxy')]);
    await node.setImage('proxy', 'app:2');
    expect(node.restartCounts()).toEqual({ proxy: 1, app: 0 });
    expect(node.container('proxy').image).toBe('app:2');
    expect(node.said('Killing')).toEqual(['Init container proxy definition changed']);
  });

  it.each([0, 1])(
    'that keeps exiting %i is restarted before and after the rest start, and harms nothing',
    async (code) => {
      const programs = { proxy: exits(code, 2), init: exits(0, 5), app: exits(0, 30) };
      const node = await start([sidecar('proxy'), container('init')], programs);
      await node.wait(35);
      expect(node.story(/start/).slice(0, 5)).toEqual([
        ...['0 start proxy', '0 start init', '2 start proxy', '5 start app', '14 start proxy'],
      ]);
      expect(node.status().phase).toBe(outcome);
    },
  );

  it('never starts behind an init container that fails', async () => {
    const node = await start([container('init'), sidecar('proxy')], { init: exits(1) });
    await node.wait(20);
    expect(node.story(/proxy|app/)).toEqual([]);
    expect([node.status().phase, node.restartCounts().init]).toEqual([
      afterFailedInit,
      restartPolicy === 'Never' ? 0 : 2,
    ]);
  });

  it('runs beside a later init container that fails', async () => {
    const node = await start([sidecar('proxy'), container('init')], { init: exits(1) });
    await node.wait(20);
    const ending = restartPolicy === 'Never' ? ['1 term proxy', '1 exit proxy 0'] : [];
    expect(node.story(/proxy|app/)).toEqual(['0 start proxy', ...ending]);
    expect(node.status().phase).toBe(afterFailedInit);
  });
});

describe("a sidecar's probes", () => {
  const lifecycle = { preStop: run('bye') };

  it('hold the next container until startup passes, and not for readiness', async () => {
    const slow = (name) =>
      sidecar(name, { startupProbe: probe('up', { initialDelaySeconds: 5 }), readinessProbe: probe('ready') });
    const node = await startNode(pod({ initContainers: [slow('a'), slow('b')] }), { failing: ['ready'] });
    await node.wait(20);
    expect(node.story()).toEqual(['0 start a', '5 start b', '10 start app']);
    expect(node.condition('Ready').message).toBe('containers with unready status: [a b]');
  });

  it('hold the next container through failed startups, and let it go once one passes', async () => {
    const initContainers = [sidecar('proxy', { startupProbe: probe('up', { failureThreshold: 1 }), lifecycle })];
    const node = await startNode(pod({ initContainers }), { failing: ['up'] });
    await node.wait(25);
    expect(node.story(/exec|app/)).toEqual(['10 exec proxy bye', '20 exec proxy bye']);
    node.heal('up');
    await node.wait(10);
    expect(node.story(/start/).slice(-2)).toEqual(['30 start proxy', '30 start app']);
  });

  it('do not hold the next container for liveness', async () => {
    const initContainers = [sidecar('proxy', { livenessProbe: probe('live', { failureThreshold: 1 }), lifecycle })];
    const node = await startNode(pod({ initContainers }), { failing: ['live'] });
    await node.wait(15);
    expect(node.story(/exec|app/)).toEqual(['0 start app', '10 exec proxy bye']);
  });

  it('do not keep a regular container from restarting while the sidecar starts again', async () => {
    const node = await startNode(pod({ initContainers: [sidecar('proxy', { startupProbe: probe('up') })] }));
    await node.wait(1);
    node.fail('up');
    node.instance('proxy').exit(1);
    node.instance('app').exit(1);
    await node.wait(1);
    expect(node.restartCounts()).toEqual({ proxy: 1, app: 1 });
    expect([node.status().phase, node.condition('Initialized').status]).toEqual(['Running', 'True']);
  });
});

describe('at termination, sidecars', () => {
  async function drain(fields, programs, appFields) {
    const initContainers = [sidecar('a', fields), sidecar('b', fields)];
    const containers = [container('app', appFields), container('other')];
    const node = await startNode(pod({ initContainers, containers }), { programs });
    await node.delete();
    return node;
  }
  const SLOW = { a: lingers(1), b: lingers(2), app: lingers(5), other: lingers(3) };
  const IN_ORDER = ['0 term app', '0 term other', '5 term b', '7 term a'];

  it('stop last, in reverse', async () => {
    const node = await drain({}, SLOW);
    await node.wait(30);
    expect(node.story(/term/)).toEqual(IN_ORDER);
  });

  it.each([1, 6, 7.5])('take no notice of an image that changes after %d s', async (at) => {
    const node = await drain({}, SLOW);
    await node.wait(at);
    await node.setImage('a', 'app:2');
    await node.wait(30);
    expect(node.story(/term/)).toEqual(IN_ORDER);
    expect(node.container('a')).toMatchObject({ restartCount: 0, image: 'app:1' });
  });

  it('run their preStop hooks at once and together', async () => {
    const node = await drain({ lifecycle: { preStop: run('sleep', '1') } }, SLOW);
    await node.wait(30);
    expect(node.story(/exec/)).toEqual(['0 exec a sleep 1', '0 exec b sleep 1']);
    expect(node.story(/term/)).toEqual(IN_ORDER);
  });

  it('are killed together when their hooks never end', async () => {
    const node = await drain({ lifecycle: { preStop: run('sleep', '999') } }, { a: STUBBORN, b: STUBBORN });
    await node.wait(40);
    expect(node.story(/(term|exit) [ab]\b/).sort()).toEqual([
      '30 term a',
      '30 term b',
      '32 exit a 137',
      '32 exit b 137',
    ]);
  });

  const ENDLESS = { lifecycle: { preStop: run('sleep', '999') } };
  it.each([
    ['exit with an error', {}, { b: lingers(1, 3) }, {}, 'Succeeded'],
    ['fail in preStop', { lifecycle: { preStop: run('false') } }, { b: lingers(1, 3) }, {}, 'Succeeded'],
    ['outlast the grace', {}, { b: STUBBORN }, {}, 'Succeeded'],
    ['outlast the grace in preStop', ENDLESS, { b: STUBBORN }, {}, 'Succeeded'],
    ['wait for a container that outlasts the grace', {}, { app: STUBBORN }, {}, 'Failed'],
    ['wait for a container that outlasts the grace in preStop', {}, { app: STUBBORN }, ENDLESS, 'Failed'],
  ])('that %s leave the phase to the regular containers', async (_, fields, programs, appFields, phase) => {
    const node = await drain(fields, programs, appFields);
    await node.wait(32);
    expect(node.view()).toMatchObject({ stage: 'finished', pod: { status: { phase } } });
  });

  it('do not wait for one that never started', async () => {
    const initContainers = [sidecar('a'), sidecar('b', { image: 'missing:1' })];
    const pull = (image) => (image === 'missing:1' ? Promise.reject(new Error('not found')) : undefined);
    const node = await startNode(pod({ initContainers }), { pull });
    await node.wait(5);
    await node.delete();
    expect(node.story()).toEqual(['0 start a', '5 term a', '5 exit a 0']);
  });
});
