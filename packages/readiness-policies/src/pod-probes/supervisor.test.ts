import { container, pod, seconds, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { CRASHES, DELETED, podWith, probe, SLOW_TO_STOP, startNode } from '../node.test-kit';
import { toAnnotations } from '../policy';

const SPEC = { initContainers: [sidecar('proxy')], containers: [container('a'), container('b')] };
const readinessProbe = probe('ready');
const livenessProbe = probe('live', { failureThreshold: 2 });
const startupProbe = probe('started', { failureThreshold: 10 });
const ALL = { readinessProbe, livenessProbe, startupProbe };

describe('a pod readiness probe', () => {
  it('decides alone, while a container crash-loops', async () => {
    const node = await startNode(podWith({ readinessProbe }, SPEC), { failing: ['ready'], programs: { b: CRASHES } });
    await node.clock.advance(seconds(5));
    node.failing.clear();
    await node.clock.advance(seconds(20));
    node.failing.add('ready');
    await node.clock.advance(seconds(2));
    expect(node.readiness()).toEqual([false, true, false]);
    expect(node.condition().message).toBe("the pod's readiness probe GET ready failed: sick");
  });

  it('waits until each regular container has been started', async () => {
    const containers = [container('a'), container('b', { imagePullPolicy: 'Never', image: 'absent:1' })];
    const node = await startNode(podWith({ readinessProbe }, { containers }));
    await node.clock.advance(seconds(30));
    expect([node.attempts('ready'), node.readiness()]).toEqual([0, [false]]);
  });

  it('changes nothing until it has a result, when it is added, changed or removed', async () => {
    const node = await startNode(pod(SPEC));
    for (const policy of [ALL, { readinessProbe: probe('other') }, {}]) {
      await node.update({ annotations: toAnnotations(policy) });
      await node.clock.advance(seconds(3));
    }
    const attempts = node.attempts('other');
    await node.clock.advance(seconds(10));
    expect([node.readiness(), attempts > 0, node.attempts('other')]).toEqual([[false, true], true, attempts]);

    node.failing.add('ready');
    await node.update({ annotations: toAnnotations({ readinessProbe }) });
    await node.clock.advance(seconds(2));
    expect(node.isReady()).toBe(false);
  });
});

describe('a pod liveness probe', () => {
  it('restarts the regular containers once, says why, and begins anew', async () => {
    const node = await startNode(podWith(ALL, SPEC), { programs: { a: SLOW_TO_STOP } });
    node.failing.add('live');
    await node.clock.advance(seconds(3));
    node.failing.clear();
    await node.clock.advance(seconds(5));
    expect([node.isReady(), node.attempts('started')]).toEqual([false, 1]);
    await node.clock.advance(seconds(60));
    expect([node.restarts(), node.attempts('started')]).toEqual([{ proxy: 0, a: 1, b: 1 }, 2]);
    expect(node.readiness()).toEqual([false, true, false, true]);
    expect(node.status().containerStatuses![0]!.lastState.terminated!.message).toContain(
      "the pod's liveness probe GET live failed 2 times in a row: sick",
    );
  });

  it.each([
    ['OnFailure', 'Running', 1],
    ['Never', 'ended', 0],
  ] as const)('follows the restart policy %s', async (restartPolicy, phase, count) => {
    const node = await startNode(podWith({ livenessProbe }, { restartPolicy }), { failing: ['live'] });
    await node.clock.advance(seconds(2));
    node.failing.clear();
    await node.clock.advance(seconds(20));
    expect([node.status().phase!.replace(/Succeeded|Failed/, 'ended'), node.restarts().app]).toEqual([phase, count]);
  });

  it('stops at termination, while readiness goes on, and leaves no timer of its own', async () => {
    const node = await startNode(podWith(ALL), { programs: { app: SLOW_TO_STOP } });
    await node.update(DELETED);
    const attempts = node.attempts('live');
    await node.clock.advance(seconds(3));
    expect(node.isReady()).toBe(true);
    node.failing.add('ready').add('live');
    await node.clock.advance(seconds(3));
    expect([node.isReady(), node.attempts('live')]).toEqual([false, attempts]);
    await node.clock.advance(seconds(10));
    const last = node.attempts('ready');
    await node.clock.advance(seconds(60));
    expect(node.attempts('ready')).toBe(last);
  });
});

describe('a pod startup probe', () => {
  it('holds the other two back, and keeps the pod unready', async () => {
    const node = await startNode(podWith(ALL), { failing: ['started'] });
    await node.clock.advance(seconds(5));
    expect([node.attempts('ready'), node.attempts('live'), node.condition().reason]).toEqual([0, 0, 'PodNotStarted']);
    node.failing.clear();
    await node.clock.advance(seconds(2));
    expect(node.isReady()).toBe(true);
  });

  it('fails as liveness does', async () => {
    const node = await startNode(podWith({ startupProbe }, SPEC), { failing: ['started'] });
    await node.clock.advance(seconds(12));
    expect([node.restarts(), node.readiness()]).toEqual([{ proxy: 0, a: 1, b: 1 }, [false]]);
  });

  it('runs again in a new sandbox', async () => {
    const manifest = podWith({ startupProbe });
    const node = await startNode(manifest);
    node.failing.add('started');
    node.runtime.loseSandbox(manifest.metadata.uid);
    await node.clock.advance(seconds(5));
    expect([node.restarts(), node.readiness()]).toEqual([{ app: 1 }, [false, true, false]]);
    node.failing.clear();
    await node.clock.advance(seconds(2));
    expect(node.isReady()).toBe(true);
  });
});

describe('when the agent restarts', () => {
  it.each([{ forgetting: false }, { forgetting: true }])(
    'a Ready pod stays Ready, and is not started twice: %j',
    async (how) => {
      const node = await startNode(podWith(ALL, SPEC));
      node.failing.add('started');
      await node.restartAgent(how);
      await node.clock.advance(seconds(30));
      expect([node.readiness(), node.attempts('started')]).toEqual([[false, true], 1]);
      node.failing.add('ready');
      await node.clock.advance(seconds(2));
      expect(node.isReady()).toBe(false);
    },
  );

  it('an unready pod stays unready', async () => {
    const node = await startNode(podWith({ readinessProbe }, SPEC), { failing: ['ready'] });
    await node.restartAgent();
    await node.clock.advance(seconds(30));
    expect(node.readiness()).toEqual([false]);
  });

  it('a restart that was under way is finished, and not repeated', async () => {
    const node = await startNode(podWith(ALL, SPEC), { programs: { a: { onTerm: 'ignore' } }, failing: ['live'] });
    await node.clock.advance(seconds(3));
    node.failing.clear();
    await node.restartAgent();
    await node.clock.advance(seconds(90));
    expect([node.restarts(), node.isReady()]).toEqual([{ proxy: 0, a: 1, b: 1 }, true]);
  });
});
