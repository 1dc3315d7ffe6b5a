import type { Plugin } from '@podwright/contracts';
import { container, pod, seconds, sidecar } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { CRASHES, DELETED, podWith, probe, probed, SLOW_TO_STOP, startNode } from './node.test-kit';
import { readinessPolicies } from './plugin';
import { toAnnotations } from './policy';

const WITH_HELPER = { containers: [probed('app'), container('helper')] };
const WITH_SIDECAR = { containers: [probed('app')], initContainers: [sidecar('helper')] };
const crashing = { programs: { helper: CRASHES } };

describe('containers that do not count', () => {
  it.each([
    ['an excluded container', podWith({ exclude: ['helper'] }, WITH_HELPER), {}],
    ['an excluded sidecar', podWith({ exclude: ['helper'] }, WITH_SIDECAR), {}],
    ['an unprobed sidecar', podWith({ sidecars: 'probed-only' }, WITH_SIDECAR), {}],
    ["an unprobed sidecar, by the node's default,", pod(WITH_SIDECAR), { sidecars: 'probed-only' as const }],
    ['a container that a typed policy excludes', pod(WITH_HELPER), { policyFor: () => ({ exclude: ['helper'] }) }],
  ])('%s may crash-loop', async (_, manifest, options) => {
    const node = await startNode(manifest, { ...crashing, options });
    await node.clock.advance(seconds(8));
    expect([node.restarts().helper, node.readiness()]).toEqual([1, [false, true]]);
    expect(node.condition('ContainersReady').status).toBe('False');
    node.failing.add('app');
    await node.clock.advance(seconds(2));
    expect(node.condition()).toMatchObject({ status: 'False', message: 'containers with unready status: [app]' });
  });

  it.each([
    ['with no policy', pod(WITH_SIDECAR), {}],
    [
      "when the pod overrules the node's default",
      podWith({ sidecars: 'all' }, WITH_SIDECAR),
      { sidecars: 'probed-only' as const },
    ],
    [
      'when the pod overrules a typed policy',
      podWith({ expression: 'ready.helper' }, WITH_SIDECAR),
      { policyFor: () => ({ exclude: ['helper'] }) },
    ],
    [
      'when it has a readiness probe',
      podWith(
        { sidecars: 'probed-only' },
        { initContainers: [sidecar('helper', { readinessProbe: probe('helper') })] },
      ),
      {},
    ],
  ])('a sidecar counts %s', async (_, manifest, options) => {
    const node = await startNode(manifest, { ...crashing, options });
    await node.clock.advance(seconds(8));
    expect([node.isReady(), node.events.filter(({ reason }) => reason === 'InvalidPodPolicy')]).toEqual([false, []]);
  });
});

describe('an expression', () => {
  const containers = ['app', 'a', 'b-2'].map(probed);

  it('decides, and says why not', async () => {
    const expression = 'ready.app && (ready.a || ready["b-2"])';
    const node = await startNode(podWith({ expression }, { containers }), { failing: ['a'] });
    expect(node.isReady()).toBe(true);
    node.failing.add('b-2');
    await node.clock.advance(seconds(2));
    expect(node.condition().message).toBe(
      `the readiness expression ${expression} is false; containers with unready status: [a b-2]`,
    );
  });

  it('leaves the pod unready if it fails as it runs', async () => {
    const expression = '3 / ready.filter(name, !ready[name]).size() > 0';
    const node = await startNode(podWith({ expression }, { containers }));
    expect(node.condition()).toMatchObject({
      status: 'False',
      message: expect.stringMatching(/failed: division by zero$/),
    });
  });

  it("overrules neither initialization, a readiness gate nor another plugin's refusal", async () => {
    const maintenance: Plugin = { name: 'maintenance', readiness: () => ({ ready: false, reason: 'Maintenance' }) };
    const always = { expression: 'true' };
    const nodes = [
      await startNode(podWith(always, { initContainers: [container('migrate')] })),
      await startNode(podWith(always, { readinessGates: [{ conditionType: 'a.io/b' }] })),
      await startNode(podWith(always), { plugins: [maintenance] }),
    ];
    const reasons = nodes.map((node) => node.condition().reason);
    expect(reasons).toEqual(['ContainersNotInitialized', 'ReadinessGatesNotReady', 'Maintenance']);
  });
});

describe('terminating-readiness', () => {
  it.each([
    [{}, {}, true],
    [{ terminating: 'not-ready' }, {}, false],
    [{}, { terminating: 'not-ready' }, false],
    [{ terminating: 'probe' }, { terminating: 'not-ready' }, true],
  ] as const)('of %j on a node with %j leaves a draining pod ready: %s', async (policy, options, ready) => {
    const node = await startNode(podWith(policy, { containers: [probed('app')] }), {
      options,
      programs: { app: SLOW_TO_STOP },
    });
    await node.update(DELETED);
    await node.clock.advance(seconds(5));
    expect([node.isReady(), node.condition('ContainersReady').status === 'True']).toEqual([ready, ready]);
    expect(node.status().containerStatuses).toMatchObject([{ ready, state: { running: {} } }]);
  });
});

it('applies a changed annotation to the running pod', async () => {
  const node = await startNode(pod({ containers: ['app', 'helper'].map(probed) }), { failing: ['helper'] });
  await node.update({ annotations: toAnnotations({ exclude: ['helper'] }) });
  await node.update({ annotations: {} });
  expect([node.readiness(), node.restarts()]).toEqual([[false, true, false], { app: 0, helper: 0 }]);
});

it('raises one event for a bad annotation, and applies the usual rule', async () => {
  const node = await startNode(podWith({ exclude: ['helper', 'hepler'] }, WITH_HELPER), crashing);
  await node.clock.advance(seconds(8));
  expect(node.isReady()).toBe(false);
  const events = node.events.filter(({ reason }) => reason === 'InvalidPodPolicy');
  expect(events).toMatchObject([{ type: 'Warning', message: expect.stringContaining('"hepler"') }]);
});

describe('tuning', () => {
  it.each([
    [200, 50],
    [1, 100],
  ])('a period of %i ms gives %i attempts in ten seconds', async (periodMilliseconds, count) => {
    const probeOptions = { app: { readiness: { periodMilliseconds } } };
    const node = await startNode(podWith({ probeOptions }, { containers: [probed('app')] }));
    const before = node.attempts('app');
    await node.clock.advance(seconds(10));
    expect(node.attempts('app') - before).toBe(count);
  });

  it("runs a plugin's handler, and counts its errors if asked to", async () => {
    const seen: unknown[] = [];
    const redis: Plugin = {
      name: 'redis',
      probeHandlers: { ping: (options) => Promise.reject(new Error(`${seen.push(options)}`)) },
    };
    const probeOptions = { app: { liveness: { handler: { name: 'ping', options: { db: 1 } }, countErrors: true } } };
    const containers = [container('app', { livenessProbe: probe('app') })];
    const node = await startNode(podWith({ probeOptions }, { containers }), { plugins: [redis] });
    await node.clock.advance(seconds(3));
    expect([seen[0], node.attempts('app'), node.restarts()]).toEqual([{ db: 1 }, 0, { app: 1 }]);
  });

  it('restarts after 0, 1, 2, 4 and 4 seconds', async () => {
    const programs = { app: { exits: { afterMs: 1000, code: 1 } } };
    const node = await startNode(podWith({ restartBackoff: { initialSeconds: 1, maxSeconds: 4 } }), { programs });
    await node.clock.advance(seconds(16));
    const starts = node.history.flatMap(({ status }) => status?.containerStatuses?.[0]?.state.running?.startedAt ?? []);
    expect([...new Set(starts)].map((time) => new Date(time).getUTCSeconds())).toEqual([0, 1, 3, 6, 11, 16]);
  });
});

it('refuses a default that is not one', () => {
  expect(() => readinessPolicies({ sidecars: 'none' as 'all' })).toThrow('must be all or probed-only, not "none"');
});
