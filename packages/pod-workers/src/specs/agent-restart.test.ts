import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { container, exits, lingers, pod, probe, ROLES, run, sidecar, startNode, STUBBORN } from './node.test-kit';

const MEMORIES = [
  ['the checkpoint', {}],
  ['the published status', { published: true, loseCheckpoints: true }],
  ['both', { published: true }],
];
const PROBES = { startupProbe: probe('up'), readinessProbe: probe('ready') };
const withApp = (fields, spec) => pod({ containers: [container('app', fields)], ...spec });

/** Restarts the agent, lets time pass, and expects every status since to be the one from before. */
async function expectNoChange(node, terms, seconds = 60) {
  const [status, seen, story] = [node.status(), node.views.length, node.story(/start|term/)];
  await node.stop();
  await node.wait(3);
  await node.start(terms);
  await node.wait(seconds);
  expect(node.views.length).toBeGreaterThan(seen);
  for (const { pod } of node.views.slice(seen)) expect(pod.status).toEqual(status);
  expect(node.story(/start|term/)).toEqual(story);
}

describe.each(MEMORIES)('an agent that goes by %s', (_, terms) => {
  describe.each([...ROLES, ['two containers', (app) => ({ containers: [app, { ...app, name: 'b' }] })]])(
    'changes nothing for %s',
    (_, place) => {
      it.each([[[]], [['startupProbe']], [['readinessProbe']], [Object.keys(PROBES)]])('with %j', async (kinds) => {
        const node = await startNode(
          pod(place(container('app', Object.fromEntries(kinds.map((k) => [k, PROBES[k]]))))),
        );
        await node.wait(5);
        expect(node.isReady()).toBe(true);
        node.fail('up');
        await expectNoChange(node, terms);
      });

      it.each(['up', 'ready'])('that has yet to pass /%s', async (name) => {
        const probes = { ...PROBES, startupProbe: probe('up', { failureThreshold: 60 }) };
        const node = await startNode(pod(place(container('app', probes))), { failing: [name] });
        await node.wait(15);
        expect(node.isReady()).toBe(false);
        await expectNoChange(node, terms);
      });
    },
  );

  it('keeps a ready container ready until its probe has failed often enough', async () => {
    const node = await startNode(withApp(PROBES));
    await node.wait(5);
    node.fail('ready');
    await node.restart(terms);
    await node.wait(60);
    expect(node.readiness()).toEqual(['0 false', '0 true', '30 false']);
  });

  it('probes an unready container at once and then by its period, with no second warm-up', async () => {
    const node = await startNode(withApp(PROBES), { failing: ['ready'] });
    await node.wait(35);
    await node.restart(terms);
    await node.wait(20);
    expect(node.probedAt('readiness').filter((at) => at >= 35)).toEqual([35, 45, 55]);
  });

  it('keeps the restart count and the back-off', async () => {
    const node = await startNode(pod(), { programs: { app: exits(1) } });
    await node.wait(40);
    await expectNoChange(node, terms, 10);
    await node.wait(110);
    expect(node.story(/start/).slice(-2)).toEqual(['74 start app', '155 start app']);
    expect(node.restartCounts().app).toBe(5);
  });

  it.each([
    ['during initialization', 7, false],
    ['during initialization, when the finished ones were removed', 7, true],
    ['after initialization', 15, false],
    ['after initialization, when they were removed', 15, true],
  ])('runs no init container twice %s', async (_, at, areRemoved) => {
    const initContainers = [container('i1'), sidecar('proxy', PROBES), container('i2')];
    const node = await startNode(pod({ initContainers }), { programs: { i1: exits(0, 5), i2: exits(0, 5) } });
    await node.wait(at);
    await node.stop();
    for (const { instance } of node.memory.containers()) {
      if (areRemoved && instance.exit) await node.memory.runtime.removeContainer(instance.id);
    }
    await node.start(terms);
    await node.wait(30);
    expect(node.story(/start/)).toEqual(['0 start i1', '5 start proxy', '5 start i2', '10 start app']);
    expect(node.container('i1').state.terminated.exitCode).toBe(0);
    expect(node.isReady()).toBe(true);
  });

  it('restarts a container that crashes later, beside a sidecar with a startup probe', async () => {
    const node = await startNode(pod({ initContainers: [sidecar('proxy', PROBES)] }));
    await node.wait(5);
    await node.restart(terms);
    node.instance('app').exit(1);
    await node.wait(1);
    expect(node.restartCounts()).toEqual({ proxy: 0, app: 1 });
  });

  it('catches up with an exit, and gives the next instance none of its results', async () => {
    const node = await startNode(withApp(PROBES));
    await node.wait(5);
    await node.stop();
    node.instance('app').exit(7);
    node.fail('up');
    await node.start(terms);
    await node.wait(5);
    const lastState = { terminated: { exitCode: 7 } };
    expect(node.container('app')).toMatchObject({ restartCount: 1, started: false, ready: false, lastState });
  });

  it.each([false, true])('applies an image that changed meanwhile (reboot: %s)', async (isReboot) => {
    const node = await startNode(pod({ initContainers: [sidecar('proxy')] }));
    await node.stop();
    if (isReboot) await node.memory.runtime.stopSandbox(node.view().sandbox.id);
    await node.setImage('proxy', 'app:2');
    await node.start(terms);
    expect(node.container('proxy')).toMatchObject({ image: 'app:2', restartCount: 1, ready: true });
    expect(node.restartCounts().app).toBe(isReboot ? 1 : 0);
  });

  it.each(['stopSandbox', 'removeSandbox'])('runs everything again in order after a %s meanwhile', async (loss) => {
    const initContainers = [container('init'), sidecar('proxy')];
    const node = await startNode(pod({ initContainers }), { programs: { init: exits(0) } });
    await node.wait(5);
    await node.stop();
    await node.memory.runtime[loss](node.view().sandbox.id);
    await node.start(terms);
    expect(node.status().phase).toBe('Pending');
    await node.wait(5);
    expect(node.story(/start/).slice(3)).toEqual(['5 start init', '6 start proxy', '6 start app']);
    expect(node.restartCounts()).toEqual({ init: 1, proxy: 1, app: 1 });
  });

  it.each([0, 1])('never runs again a pod that ended with %i, though the runtime has lost it', async (code) => {
    const node = await startNode(pod({ restartPolicy: 'Never' }), { programs: { app: exits(code) } });
    await node.wait(5);
    await node.memory.runtime.removeSandbox(node.view().sandbox.id);
    await expectNoChange(node, terms);
    expect(node.view().stage).toBe('finished');
  });

  it('counts the active deadline from the first start', async () => {
    const node = await startNode(pod({ activeDeadlineSeconds: 30 }));
    await node.wait(10);
    await expectNoChange(node, terms, 10);
    await node.wait(10);
    expect(node.story(/term/)).toEqual(['30 term app']);
  });

  it('runs no postStart hook again that had returned', async () => {
    const node = await startNode(withApp({ lifecycle: { postStart: run('hello') } }));
    await expectNoChange(node, terms);
    expect(node.story(/exec/)).toHaveLength(1);
  });

  it('carries out a deletion that came meanwhile, hooks first and sidecars last', async () => {
    const lifecycle = { preStop: run('sleep', '1') };
    const node = await startNode(withApp({ lifecycle }, { initContainers: [sidecar('proxy', { lifecycle })] }), {
      programs: { app: lingers(4) },
    });
    await node.stop();
    await node.delete();
    await node.start(terms);
    await node.wait(10);
    expect(node.story(/exec|term/)).toEqual([
      '0 exec proxy sleep 1',
      '0 exec app sleep 1',
      '1 term app',
      '5 term proxy',
    ]);
    expect(node.status().phase).toBe('Succeeded');
  });

  it('still refuses a resize', async () => {
    const node = await startNode(withApp({ resources: { requests: { cpu: '1' } } }));
    await node.edit(({ spec }) => (spec.containers[0].resources.requests.cpu = '2'));
    await expectNoChange(node, terms);
  });

  it('has adopted containers begin unready, where the node asks for that', async () => {
    const node = await startNode(withApp(PROBES));
    await node.wait(5);
    await node.restart({ ...terms, workers: { resetReadinessOnRestart: true } });
    expect(node.readiness()).toEqual(['0 false', '0 true', '5 false', '5 true']);
  });
});

it("starts a Never container again if the last agent's start of it fails only after this one has looked", async () => {
  let isStarting = true;
  const runtime = (real) => ({
    startContainer: (...call) =>
      isStarting ? Promise.reject(new Error('being started')) : real.startContainer(...call),
  });
  const programs = { app: (attempt) => [{ startError: 'context canceled' }, exits(0)][attempt] };
  const node = await startNode(pod({ restartPolicy: 'Never' }), { programs, runtime });
  await node.restart();
  isStarting = false;
  await node.wait(20);
  expect(node.changes(({ phase }) => phase).join()).not.toContain('Failed');
  expect(node.status().phase).toBe('Succeeded');
});

it('does not run a Never container again whose start was cut off after its process had begun', async () => {
  const node = await startNode(pod({ restartPolicy: 'Never' }), {
    runtime: () => ({ startContainer: () => new Promise(() => {}) }),
  });
  await node.stop();
  node.instance('app').start();
  node.instance('app').exit(128, 'StartError');
  await node.start();
  await node.wait(20);
  expect([node.status().phase, node.memory.containers().length]).toEqual(['Failed', 1]);
});

describe('the checkpoint', () => {
  it('of release 0.1.0 opens whole, and its pod can be resized', async () => {
    const node = await startNode(withApp({ resources: { limits: { cpu: '200m' } } }));
    await node.wait(1);
    node.instance('app').exit(1);
    await node.wait(1);
    await node.stop();
    // That release wrote this for the same history.
    const record = JSON.parse(readFileSync(new URL('record-0.1.0.json', import.meta.url), 'utf8'));
    const [checkpoint] = node.checkpoints();
    node.disk.pods.set(
      checkpoint.pod.metadata.uid,
      JSON.stringify({ ...checkpoint, sections: { 'pod-workers': record } }),
    );
    await node.start();
    const { saved, ...kept } = record;
    expect(node.checkpoints()[0].sections['pod-workers']).toMatchObject(kept);
    await node.edit(({ spec }) => (spec.containers[0].resources.limits.cpu = '300m'));
    expect(node.instance('app').resources.cpuQuotaMicros).toBe(30_000);
    expect(node.container('app')).toMatchObject({ ready: true, restartCount: 1 });
  });

  it('keeps why a container was being stopped, its deadline, and that its hook has run', async () => {
    const fields = { livenessProbe: probe('live', { failureThreshold: 1 }), lifecycle: { preStop: run('bye') } };
    const node = await startNode(withApp(fields, { restartPolicy: 'OnFailure' }), {
      failing: ['live'],
      programs: { app: lingers(5) },
    });
    await node.wait(11);
    await node.stop();
    await node.wait(10);
    await node.start();
    expect(node.container('app')).toMatchObject({
      restartCount: 1,
      lastState: { terminated: { exitCode: 0, message: expect.stringContaining('its liveness probe') } },
    });
    expect(node.story(/exec/)).toHaveLength(1);
  });

  it("keeps a deletion's deadline", async () => {
    const node = await startNode(pod(), { programs: { app: STUBBORN } });
    await node.delete();
    await node.wait(20);
    await node.restart();
    await node.wait(60);
    expect(node.story(/exit/)).toEqual(['30 exit app 137']);
  });

  it('has a postStart hook that was cut off run again', async () => {
    const node = await startNode(withApp({ lifecycle: { postStart: run('sleep', '10') } }));
    await node.wait(5);
    await node.restart();
    await node.wait(20);
    expect(node.readiness()).toEqual(['0 false', '15 true']);
  });

  it('is written before the stop and the status that depend on it', async () => {
    const node = await startNode(withApp({ livenessProbe: probe('live', { failureThreshold: 1 }) }), {
      failing: ['live'],
    });
    node.onWrite = () => new Promise((resolve) => node.clock.after(500, resolve));
    await node.wait(15);
    expect(node.story(/term/)).toEqual(['10.5 term app']);
    expect(node.readiness()[2]).toBe('11 false');
  });

  it.each([false, true])('gives way to a later status that says the pod has ended (removed: %s)', async (isRemoved) => {
    const node = await startNode(pod({ restartPolicy: 'OnFailure' }), { programs: { app: exits(0, 5) } });
    node.onWrite = () => Promise.reject(new Error('disk full'));
    await node.wait(10);
    if (isRemoved) await node.memory.runtime.removeSandbox(node.view().sandbox.id);
    await expectNoChange(node, { published: true });
    expect(node.view().stage).toBe('finished');
  });

  it('may be lost, with no published status either, and no container is killed', async () => {
    const node = await startNode(withApp({ ...PROBES, lifecycle: { postStart: run('hello') } }));
    await node.wait(100);
    node.fail('up');
    await node.restart({ loseCheckpoints: true });
    await node.wait(100);
    expect(node.story()).toEqual(['0 start app', '0 exec app hello']);
    expect(node.isReady()).toBe(true);
  });
});
