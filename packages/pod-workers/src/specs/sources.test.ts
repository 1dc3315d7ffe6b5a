import { PodwrightError } from '@podwright/contracts';
import { describe, expect, it } from 'vitest';
import { container, exits, lingers, pod, probe, startNode, STUBBORN } from './node.test-kit';

describe.each([false, true])('an orphan (checkpoint lost: %s)', (loseCheckpoints) => {
  it('is stopped with its grace period, once its own source has reported', async () => {
    const node = await startNode(pod({ terminationGracePeriodSeconds: 7 }), { programs: { app: STUBBORN } });
    await node.stop();
    await node.remove();
    await node.start({ silent: true, loseCheckpoints, otherSources: { file: [] } });
    await node.wait(100);
    expect(node.workers.isGone(pod().metadata.uid)).toBe(false);
    node.report();
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app', '100 term app', '107 exit app 137']);
    expect([await node.held(), node.checkpoints(), node.pods.list()]).toEqual([[], [], []]);
  });

  it('does not wait for a source that it did not come from', async () => {
    const node = await startNode(pod());
    await node.stop();
    await node.remove();
    await node.start({ loseCheckpoints, otherSources: { file: undefined } });
    expect(await node.held()).toEqual([]);
  });

  it('is left running, with a warning, if its source is not configured', async () => {
    const node = await startNode([], { otherSources: { file: [pod()] } });
    await node.restart({ loseCheckpoints, otherSources: {} });
    await node.wait(100);
    expect(node.story()).toEqual(['0 start app']);
    expect(node.logs).toMatchObject([{ level: 'warn', pod: 'default/web', source: 'file' }]);
  });

  it('with the name of a new pod is fully stopped before that starts', async () => {
    const node = await startNode(pod({}, { uid: 'old' }), { programs: { app: lingers(5) } });
    await node.stop();
    await node.remove();
    await node.put(pod({}, { uid: 'new' }));
    await node.start({ loseCheckpoints });
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app', '0 term app', '5 exit app 0', '5 start app']);
  });
});

describe('while the agent runs', () => {
  const slow = { programs: { app: lingers(5) } };

  it('a predecessor is fully stopped first, and a version that came and went never starts', async () => {
    const node = await startNode(pod({}, { uid: 'one' }), slow);
    await node.put(pod({}, { uid: 'two' }));
    await node.put(pod({}, { uid: 'three' }));
    await node.wait(10);
    expect(node.story()).toEqual(['0 start app', '0 term app', '5 exit app 0', '5 start app']);
    expect(node.pods.list().map(({ pod }) => pod.metadata.uid)).toEqual(['three']);
  });

  it('a pod that comes back while it is being stopped begins anew afterwards', async () => {
    const node = await startNode(pod(), slow);
    await node.remove();
    await node.put(pod());
    await node.wait(10);
    expect(node.story(/start/)).toEqual(['0 start app', '5 start app']);
    expect(node.container('app')).toMatchObject({ restartCount: 0, ready: true });
    expect(node.pods.list()).toHaveLength(1);
  });

  it('an echo of its own status changes nothing', async () => {
    const node = await startNode(pod());
    const before = [node.views.length, node.writes.length];
    await node.edit((echo) => (Object.assign(echo, { status: node.status() }).metadata.resourceVersion = '2'));
    expect([node.views.length, node.writes.length]).toEqual(before);
  });
});

describe('while its source is silent, a pod from the checkpoint', () => {
  const probed = pod({
    containers: [container('app', { livenessProbe: probe('live'), readinessProbe: probe('ready') })],
  });

  it('is probed and restarted', async () => {
    const node = await startNode(probed);
    await node.restart({ silent: true });
    node.fail('live');
    await node.wait(35);
    expect(node.restartCounts().app).toBe(1);
  });

  it.each([
    ['a container', (node) => node.instance('app').exit(1)],
    ['a sandbox', (node) => node.memory.runtime.stopSandbox(node.view().sandbox.id)],
  ])('does not get back %s that was found dead, until the source speaks', async (_, kill) => {
    const node = await startNode(probed);
    await node.stop();
    await kill(node);
    await node.start({ silent: true });
    await node.wait(100);
    expect(node.isReady()).toBe(false);
    expect((await node.held())[0].sandboxes).toMatchObject([{ attempt: 0 }]);
    node.report();
    await node.wait(1);
    expect(node.story(/start/)).toEqual(['0 start app', '100 start app']);
  });

  it.each(['prepare', 'containerConfig', 'pullCredentials'])(
    'loses no container that %s could not make again',
    async (method) => {
      let isOffline = false;
      const setup = (real) => ({
        [method]: (...call) =>
          isOffline ? Promise.reject(new PodwrightError('unavailable', 'no Secret')) : real[method](...call),
      });
      const pulled = pod({ containers: [{ ...probed.spec.containers[0], imagePullPolicy: 'Always' }] });
      const node = await startNode(pulled, { setup });
      await node.wait(1);
      isOffline = true;
      await node.restart({ silent: true });
      node.fail('live');
      await node.wait(200);
      expect(node.story()).toEqual(['0 start app']);
      expect(node.readiness()).toEqual(['0 false', '0 true']);
      isOffline = false;
      node.report();
      await node.wait(30);
      expect(node.restartCounts().app).toBe(1);
    },
  );

  it('can complete', async () => {
    const node = await startNode(pod({ restartPolicy: 'Never' }), { programs: { app: exits(0, 10) } });
    await node.restart({ silent: true });
    await node.wait(10);
    expect(node.status().phase).toBe('Succeeded');
  });
});
