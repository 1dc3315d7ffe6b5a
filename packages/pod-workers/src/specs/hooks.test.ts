import { PodwrightError } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, exits, pod, probe, ROLES, run, sidecar, startNode, STUBBORN } from './node.test-kit';

describe.each(ROLES)('%s', (_, place) => {
  const start = (fields, options, spec) => startNode(pod({ ...place(container('app', fields)), ...spec }), options);

  it('runs postStart after its start, and preStop before its signal', async () => {
    const node = await start({ lifecycle: { postStart: run('hello'), preStop: run('sleep', '3') } });
    await node.wait(5);
    await node.delete();
    await node.wait(5);
    expect(node.story(/app/)).toEqual([
      ...['0 start app', '0 exec app hello'],
      ...['5 exec app sleep 3', '8 term app', '8 exit app 0'],
    ]);
  });

  it('is not started, probed or ready until postStart has returned', async () => {
    const node = await start({ lifecycle: { postStart: run('sleep', '7') }, readinessProbe: probe('ready') });
    await node.wait(8);
    expect(node.changes((_, of) => of('app').started)).toEqual(['0 false', '7 true']);
    expect(node.probedAt('readiness')).toEqual([7]);
  });

  it.each([
    ['fails', run('false'), 'its command exited with 1: no'],
    ['is a tcpSocket', { tcpSocket: { port: 80 } }, 'a hook can be exec, httpGet or sleep'],
  ])('is killed, and never ready, if postStart %s', async (_, postStart, why) => {
    const node = await start({ lifecycle: { postStart } });
    await node.wait(5);
    expect(node.container('app')).toMatchObject({
      restartCount: 1,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { message: `Killed: its postStart hook failed: ${why}` } },
    });
    expect(node.said('FailedPostStartHook')).toEqual(['PostStartHook failed', 'PostStartHook failed']);
    expect(node.readiness()).toEqual(['0 false']);
  });

  it('is stopped all the same if preStop fails', async () => {
    const node = await start({ lifecycle: { preStop: run('false') } });
    await node.delete();
    expect(node.said('FailedPreStopHook')).toEqual(['PreStopHook failed']);
    expect(node.status().phase).toBe('Succeeded');
  });

  it.each(['startupProbe', 'livenessProbe'])('runs preStop when its %s kills it', async (kind) => {
    const fields = { [kind]: probe('sick', { failureThreshold: 1 }), lifecycle: { preStop: run('sleep', '3') } };
    const node = await start(fields, { failing: ['sick'] });
    await node.wait(14);
    expect(node.story(/app/).slice(1)).toEqual(['10 exec app sleep 3', '13 term app', '13 exit app 0', '13 start app']);
  });

  it('goes on with readiness during preStop, and not with liveness', async () => {
    const timing = { periodSeconds: 2, failureThreshold: 1 };
    const probes = { readinessProbe: probe('ready', timing), livenessProbe: probe('live', timing) };
    const node = await start({ ...probes, lifecycle: { preStop: run('sleep', '6') } });
    await node.wait(3);
    await node.delete();
    node.fail('live');
    await node.wait(10);
    expect(node.probedAt('readiness')).toEqual([0, 2, 4, 6, 8]);
    expect(node.probedAt('liveness')).toEqual([2]);
    expect(node.restartCounts().app).toBe(0);
  });

  it.each([
    { sleep: 50, grace: 100, signalledAt: 50 },
    { sleep: 50, grace: 30, signalledAt: 30 },
    { sleep: 0, grace: 30, signalledAt: 0 },
  ])('sleeps $sleep s before its signal, within a grace of $grace s', async ({ sleep, grace, signalledAt }) => {
    const lifecycle = { preStop: { sleep: { seconds: sleep } } };
    const node = await start({ lifecycle }, {}, { terminationGracePeriodSeconds: 100 });
    await node.delete(grace);
    await node.wait(100);
    expect(node.story(/term app/)).toEqual([`${signalledAt} term app`]);
  });

  it('has what preStop leaves of its grace, and two seconds at the least', async () => {
    const node = await start({ lifecycle: { preStop: run('sleep', '29') } }, { programs: { app: STUBBORN } });
    await node.delete();
    await node.wait(40);
    expect(node.story(/(term|exit) app/)).toEqual(['29 term app', '31 exit app 137']);
  });
});

it('runs no preStop for a container that exits by itself', async () => {
  const containers = [container('app', { lifecycle: { preStop: run('sleep', '10') } })];
  const node = await startNode(pod({ restartPolicy: 'Never', containers }), { programs: { app: exits(0, 3) } });
  await node.wait(3);
  expect(node.story()).toEqual(['0 start app', '3 exit app 0']);
  expect(node.status().phase).toBe('Succeeded');
});

it('starts each container only after the postStart of the one before it', async () => {
  const lifecycle = { postStart: run('sleep', '2') };
  const initContainers = [container('init'), sidecar('proxy', { lifecycle })];
  const containers = [container('a', { lifecycle }), container('b')];
  const node = await startNode(pod({ initContainers, containers }), { programs: { init: exits(0) } });
  await node.wait(10);
  expect(node.story(/start/)).toEqual(['0 start init', '1 start proxy', '3 start a', '5 start b']);
});

it('tries postStart again, and kills nothing, when the runtime does not answer', async () => {
  let refusals = 3;
  const runtime = (real) => ({
    exec: (...call) =>
      refusals-- > 0 ? Promise.reject(new PodwrightError('unavailable', 'down')) : real.exec(...call),
  });
  const containers = [container('app', { lifecycle: { postStart: run('true') } })];
  const node = await startNode(pod({ containers }), { runtime });
  await node.wait(1);
  expect(node.story()).toEqual(['0 start app', '0.35 exec app true']);
  expect(node.isReady()).toBe(true);
});

it('runs a failing postStart once while an adopted pod is not prepared, and kills its container when it is', async () => {
  let [isAdopted, hooks] = [false, 0];
  const runtime = (real) => ({
    exec: (...call) => (isAdopted && ++hooks < 5 ? real.exec(...call) : new Promise(() => {})),
  });
  const setup = () => ({
    prepare: async () => void (isAdopted && (await new Promise((done) => node.clock.after(4000, done)))),
  });
  const containers = [container('app', { lifecycle: { postStart: run('false') } })];
  const node = await startNode(pod({ containers }), { runtime, setup });
  isAdopted = true;
  await node.restart();
  await node.wait(3);
  expect([hooks, node.container('app').restartCount]).toEqual([1, 0]);
  await node.wait(10);
  expect(node.container('app').lastState.terminated.message).toContain('its postStart hook failed');
});
