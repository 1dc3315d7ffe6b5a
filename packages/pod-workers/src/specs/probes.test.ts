import { describe, expect, it } from 'vitest';
import { container, hang, lingers, pod, probe, ROLES, run, sidecar, startNode, STUBBORN } from './node.test-kit';

const LATE = { initialDelaySeconds: 15, failureThreshold: 1 };

/** A container that is healthy for the first ten seconds of each life. Of its ports, 8080 and 5000 are open. */
function ageing() {
  const age = () => options.node.clock.now() - options.node.instance('app').instance.startedAt;
  const verdict = (passes) => ({ status: passes ? 'success' : 'failure' });
  const options = {
    programs: { app: { exec: async () => ({ exitCode: age() < 10_000 ? 0 : 1, output: '' }) } },
    probeHandlers: {
      httpGet: async ({ path }) => verdict(path !== '/healthz' || age() < 10_000),
      tcpSocket: async ({ port }) => verdict(port === 8080),
      grpc: async ({ port }) => verdict(port === 5000),
    },
  };
  return options;
}

describe.each(ROLES)('%s', (_, place) => {
  const start = (fields, options, spec) => startNode(pod({ ...place(container('app', fields)), ...spec }), options);

  it('is ready at the end of its initial delay, and not before', async () => {
    const node = await start({ readinessProbe: probe('ready', LATE) });
    await node.wait(60);
    expect(node.readiness()).toEqual(['0 false', '15 true']);
    expect(node.restartCounts().app).toBe(0);
  });

  it.each([
    ['fails', probe('ready', LATE)],
    ['outlasts its timeout', { ...run('sleep', '10'), ...LATE }],
  ])('is never ready, and never restarted, while its readiness probe %s', async (_, readinessProbe) => {
    const node = await start({ readinessProbe }, { failing: ['ready'] });
    await node.wait(60);
    expect(node.readiness()).toEqual(['0 false']);
    expect(node.condition('ContainersReady').message).toBe('containers with unready status: [app]');
    expect(node.said('Unhealthy')[0]).toMatch(/^Readiness probe failed: /);
    expect(node.restartCounts().app).toBe(0);
  });

  it.each([
    ['a command that fails with age', run('cat', '/tmp/health'), 25],
    ['a path that fails with age', { httpGet: { port: 8080, path: '/healthz' } }, 25],
    ['a path that stays healthy', { httpGet: { port: 8080, path: '/' }, failureThreshold: 5 }, undefined],
    ['an open TCP port', { tcpSocket: { port: 8080 } }, undefined],
    ['the right gRPC port', { grpc: { port: 5000 } }, undefined],
    ['the wrong gRPC port', { grpc: { port: 2333 }, initialDelaySeconds: 60 }, 70],
  ])('lives or dies by a liveness probe of %s', async (_, action, killedAt) => {
    const options = ageing();
    const node = (options.node = await start({ livenessProbe: { ...LATE, ...action } }, options));
    await node.wait(killedAt ?? 240);
    expect(node.story(/term/)).toEqual(killedAt ? [`${killedAt} term app`] : []);
    expect(node.restartCounts().app).toBe(killedAt ? 1 : 0);
  });

  it.each([
    ['passes', ['true'], 0],
    ['fails', ['false'], 1],
    ['outlasts its timeout', ['sleep', '10'], 1],
  ])('lives or dies by a liveness command that %s', async (_, command, restarts) => {
    const node = await start({ livenessProbe: { ...run(...command), ...LATE } });
    await node.wait(30);
    expect(node.restartCounts().app).toBe(restarts);
  });

  it('is restarted again and again, and its count only rises', async () => {
    const node = await start(
      { livenessProbe: probe('live', { ...LATE, initialDelaySeconds: 5 }) },
      { failing: ['live'] },
    );
    await node.wait(230);
    const counts = node.changes((_, of) => of('app').restartCount);
    expect(counts).toEqual(['0 0', '15 1', '40 2', '75 3', '130 4', '225 5']);
  });

  it('is restarted once its startup probe has failed often enough', async () => {
    const startupProbe = probe('up', { ...LATE, failureThreshold: 3 });
    const node = await start({ startupProbe, livenessProbe: probe('live', LATE) }, { failing: ['up'] });
    await node.wait(50);
    expect(node.story(/app/)).toEqual(['0 start app', '45 term app', '45 exit app 0', '45 start app']);
    expect(node.probedAt('liveness')).toEqual([]);
  });

  it('is shielded from its liveness probe until its startup probe passes, in each life', async () => {
    const startupProbe = probe('up', { ...LATE, failureThreshold: 60 });
    const node = await start({ startupProbe, livenessProbe: probe('live', LATE) }, { failing: ['up', 'live'] });
    await node.wait(240);
    expect(node.container('app')).toMatchObject({ restartCount: 0, started: false, ready: false });
    node.heal('up');
    await node.wait(15);
    expect(node.container('app')).toMatchObject({ restartCount: 1, started: false });
    node.fail('up');
    await node.wait(120);
    expect(node.container('app')).toMatchObject({ restartCount: 1, started: false });
  });

  it('is ready as soon as it has started, whatever its readiness period', async () => {
    const startupProbe = probe('up', { periodSeconds: 5, failureThreshold: 120 });
    const node = await start(
      { startupProbe, readinessProbe: probe('ready', { periodSeconds: 30 }) },
      { failing: ['up'] },
    );
    await node.wait(32);
    node.heal('up');
    await node.wait(30);
    expect(node.changes((_, of) => of('app').started)).toEqual(['0 false', '35 true']);
    expect(node.readiness()).toEqual(['0 false', '35 true']);
  });

  it.each(['livenessProbe', 'startupProbe'])("gets the grace period of its %s, and not the pod's", async (kind) => {
    const failing = probe('sick', { initialDelaySeconds: 10, failureThreshold: 1, terminationGracePeriodSeconds: 5 });
    const options = { failing: ['sick'], programs: { app: STUBBORN } };
    const node = await start({ [kind]: failing }, options, { terminationGracePeriodSeconds: 500 });
    await node.wait(30);
    expect(node.story(/app/)).toEqual(['0 start app', '20 term app', '25 exit app 137', '25 start app']);
  });

  it('turns unready by its probe as it drains, and is not judged by its liveness probe', async () => {
    const timing = { periodSeconds: 2, failureThreshold: 1 };
    const probes = { readinessProbe: probe('ready', timing), livenessProbe: probe('live', timing) };
    const node = await start(probes, { programs: { app: lingers(20), main: lingers(10) } });
    await node.wait(5);
    await node.delete();
    await node.wait(2);
    node.fail('ready');
    node.fail('live');
    await node.wait(30);
    expect(node.readiness()).toEqual(['0 false', '0 true', '8 false']);
    expect(node.probedAt('liveness')).toEqual([2, 4]);
    expect(node.said('Unhealthy')).toContain('Readiness probe failed: sick');
    expect(node.events.filter(({ message }) => /liveness/i.test(message))).toEqual([]);
  });

  it.each(['livenessProbe', 'startupProbe', 'readinessProbe'])(
    'raises no event for the attempt of a %s that its shutdown cuts off',
    async (kind) => {
      let sayNo;
      const slow = { ...run('check'), timeoutSeconds: 90, periodSeconds: 1, failureThreshold: 5 };
      // Its first answer is a slow no, which ends the warm-up, and its second never comes.
      const answers = [new Promise((resolve) => (sayNo = () => resolve({ exitCode: 1, output: '' })))];
      const app = { ...lingers(3), exec: () => answers.shift() ?? hang() };
      const node = await start({ [kind]: slow }, { programs: { app } });
      await node.wait(2);
      sayNo();
      await node.wait(2);
      expect(node.story(/exec/)).toHaveLength(2);
      const before = node.said('Unhealthy');
      await node.delete();
      await node.wait(10);
      expect(node.view().stage).toBe('finished');
      expect(node.said('Unhealthy')).toEqual(before);
    },
  );
});

it('restarts only the sidecar whose liveness probe fails', async () => {
  const initContainers = [sidecar('proxy', { livenessProbe: probe('live') })];
  const node = await startNode(pod({ initContainers }), { failing: ['live'] });
  await node.wait(40);
  expect(node.restartCounts()).toEqual({ proxy: 1, app: 0 });
  expect(node.said('Killing')).toEqual(['Init container proxy failed liveness probe']);
});

it.each([
  ['Always', 1, 'Running', ', will be restarted'],
  ['OnFailure', 1, 'Running', ', will be restarted'],
  ['Never', 0, 'Succeeded', ''],
])('follows the policy %s for a container that a probe killed, though it exits 0', async (restartPolicy, ...then) => {
  const [restarts, phase, suffix] = then;
  const containers = [container('app', { livenessProbe: probe('live') })];
  const node = await startNode(pod({ restartPolicy, containers }), { failing: ['live'] });
  await node.wait(35);
  expect([node.restartCounts().app, node.status().phase]).toEqual([restarts, phase]);
  expect(node.said('Killing')).toEqual([`Container app failed liveness probe${suffix}`]);
});

it('takes a clean exit for what it is, though it failed a probe that was under way', async () => {
  const containers = [container('app', { livenessProbe: { ...run('sleep', '5'), ...LATE, timeoutSeconds: 9 } })];
  const programs = { app: { exits: { code: 0, afterMs: 27_000 } } };
  const node = await startNode(pod({ restartPolicy: 'OnFailure', containers }), {
    programs,
    runtime: () => ({ watch() {} }),
  });
  await node.wait(28);
  expect([node.restartCounts().app, node.status().phase]).toEqual([0, 'Succeeded']);
});

it('writes no checkpoint and publishes nothing for a probe result that changes nothing', async () => {
  const containers = [container('app', { readinessProbe: probe('ready'), livenessProbe: probe('live') })];
  const node = await startNode(pod({ containers }));
  await node.wait(1);
  const before = [node.writes.length, node.views.length];
  node.fail('ready');
  await node.wait(20);
  node.heal('ready');
  await node.wait(300);
  expect(node.probedAt('readiness').length).toBeGreaterThan(30);
  expect([node.writes.length, node.views.length]).toEqual(before);
});
