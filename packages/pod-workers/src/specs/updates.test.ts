import { describe, expect, it } from 'vitest';
import { container, exits, pod, probe, startNode } from './node.test-kit';

it('follows a readiness gate, and leaves ContainersReady alone', async () => {
  const node = await startNode(pod({ readinessGates: [{ conditionType: 'example.com/lb' }] }));
  const setGate = (status) =>
    node.edit((gated) => (gated.status = { conditions: [{ type: 'example.com/lb', status }] }));
  expect(node.condition('Ready')).toMatchObject({ status: 'False', reason: 'ReadinessGatesNotReady' });
  await node.wait(5);
  await setGate('True');
  await node.wait(5);
  await setGate('False');
  expect(node.readiness()).toEqual(['0 false', '5 true', '10 false']);
  expect(node.condition('Ready').lastTransitionTime).toBe('2030-01-01T00:00:10Z');
  expect(node.condition('ContainersReady')).toMatchObject({
    status: 'True',
    lastTransitionTime: '2030-01-01T00:00:00Z',
  });
});

it('answers a resize as infeasible on a runtime that has none, also after a restart of the container, until it is taken back', async () => {
  const resources = { requests: { cpu: '1' } };
  const node = await startNode(pod({ containers: [container('app', { resources })] }), {
    runtime: () => ({ capabilities: {} }),
  });
  const resize = (cpu) => node.edit(({ spec }) => (spec.containers[0].resources.requests.cpu = cpu));
  await resize('2');
  expect(node.story()).toEqual(['0 start app']);
  node.instance('app').exit(1);
  await node.wait(1);
  expect(node.condition('PodResizePending')).toMatchObject({ status: 'True', reason: 'Infeasible' });
  expect(node.container('app')).toMatchObject({ restartCount: 1, resources });
  expect(node.instance('app').config.spec.resources).toEqual(resources);
  await resize('1');
  expect(node.condition('PodResizePending')).toBeUndefined();
});

describe('an ephemeral container', () => {
  const debug = (node, fields) => node.edit(({ spec }) => (spec.ephemeralContainers = [container('debug', fields)]));

  it('runs once beside its target, and has no say in readiness or phase', async () => {
    const node = await startNode(pod(), { programs: { debug: exits(1) } });
    await debug(node, { targetContainerName: 'app' });
    expect(node.instance('debug').config.pidTarget).toBe(node.instance('app').instance.id);
    await node.wait(60);
    await node.restart();
    expect(node.story(/debug/)).toEqual(['0 start debug', '1 exit debug 1']);
    expect(node.status().ephemeralContainerStatuses).toMatchObject([{ state: { terminated: { exitCode: 1 } } }]);
    expect(node.readiness()).toEqual(['0 false', '0 true']);
  });

  it('can look into a pod that is stuck in initialization', async () => {
    const node = await startNode(pod({ initContainers: [container('init')] }));
    await debug(node);
    expect(node.story()).toEqual(['0 start init', '0 start debug']);
  });

  it('does not keep a pod from completing', async () => {
    const node = await startNode(pod({ restartPolicy: 'Never' }), { programs: { app: exits(0) } });
    await debug(node);
    await node.wait(1);
    expect(node.story(/term/)).toEqual(['1 term debug']);
    expect(node.status().phase).toBe('Succeeded');
  });
});

it('counts the repeats of an event', async () => {
  const containers = [container('app', { readinessProbe: probe('ready') })];
  const node = await startNode(pod({ containers }), { failing: ['ready'] });
  await node.wait(30);
  const repeats = node.events.filter(({ reason }) => reason === 'Unhealthy');
  expect(repeats.map(({ count }) => count)).toEqual([1, 2, 3]);
  expect(new Set(repeats.map(({ metadata }) => metadata.name)).size).toBe(1);
  expect(repeats[2]).toMatchObject({ firstTimestamp: '2030-01-01T00:00:10Z', lastTimestamp: '2030-01-01T00:00:30Z' });
});
