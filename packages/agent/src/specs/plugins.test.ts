import { Result } from '@podwright/contracts';
import { createManualClock, memoryRuntime, memorySetup } from '@podwright/testing';
import { describe, expect, it } from 'vitest';
import { createAgent } from '../agent';
import { container, hang, lingers, pod, probe, startNode } from './node.test-kit';

const source = { name: 'file', start() {} };

it.each([
  [[{ name: 'a' }, { name: 'b' }], /No plugin supplies a runtime.*a, b/],
  [[memoryRuntime(), { ...memoryRuntime(), name: 'b' }], /one "runtime".*memory-runtime, b/],
  [[memoryRuntime(), memorySetup(), { ...memorySetup(), name: 'b' }], /one "setup".*memory-setup, b/],
  [[memoryRuntime(), { name: 'a' }, { name: 'a' }], /two plugins named "a"/],
  [[memoryRuntime(), { name: 'a', sources: [source] }, { name: 'b', sources: [source] }], /sources named "file".*a, b/],
  [[memoryRuntime(), ...['a', 'b'].map((name) => ({ name, probeHandlers: { sql: hang } }))], /"sql".*a, b/],
  [[memoryRuntime], /plugins\[0\] is a function\. Call it/],
  [[memoryRuntime(), undefined], /plugins\[1\] is not a plugin/],
])('refuses bad wiring at creation, and names the plugins (%#)', (plugins, message) => {
  const refusal = expect.objectContaining({ code: 'invalid-wiring', message: expect.stringMatching(message) });
  expect(() => createAgent({ plugins })).toThrow(refusal);
});

describe('starting and stopping', () => {
  function agentOf(hooks = {}) {
    const clock = createManualClock();
    const calls = [];
    const call = (what) => async () => (calls.push(what), hooks[what]?.());
    const plugin = (name) => ({
      name,
      sources: [{ name, start: call(`feed ${name}`) }],
      start: call(`start ${name}`),
      stop: call(`stop ${name}`),
    });
    const agent = createAgent({ clock, plugins: [memoryRuntime({ clock }), memorySetup(), plugin('a'), plugin('b')] });
    return { agent, calls, clock };
  }
  const fault = () => Promise.reject(new Error('broken'));

  it('goes plugins, then sources, and back in reverse, once', async () => {
    const { agent, calls, clock } = agentOf();
    await agent.start();
    await Promise.all([agent.stop(), agent.stop()]);
    expect(calls).toEqual(['start a', 'start b', 'feed a', 'feed b', 'stop b', 'stop a']);
    expect(clock.pendingTimers()).toBe(0);
    await expect(agent.start()).rejects.toMatchObject({ code: 'conflict' });
  });

  it.each([
    ['start b', ['start a', 'start b', 'stop a']],
    ['feed a', ['start a', 'start b', 'feed a', 'stop b', 'stop a']],
  ])('stops what had started when "%s" fails', async (step, expected) => {
    const { agent, calls } = agentOf({ [step]: fault });
    await expect(agent.start()).rejects.toThrow(`Plugin ${step.at(-1)} did not start: broken`);
    expect(calls).toEqual(expected);
  });

  it.each([
    ['start a', ['start a', 'stop a']],
    ['feed a', ['start a', 'start b', 'feed a', 'stop b', 'stop a']],
  ])('starts nothing more once it is stopped during "%s"', async (step, expected) => {
    const { agent, calls } = agentOf({ [step]: () => void agent.stop() });
    await agent.start();
    await agent.stop();
    expect(calls).toEqual(expected);
  });

  it.each([fault, hang])('stops the other plugins when one does not', async (stop) => {
    const { agent, calls, clock } = agentOf({ 'stop b': stop });
    await agent.start();
    await Promise.all([agent.stop(), clock.advance(10_000)]);
    expect(calls.at(-1)).toBe('stop a');
  });

  it('leaves pods running, and aborts the signal', async () => {
    const node = await startNode(pod());
    await node.stop();
    expect([node.instance('app').instance.state, node.host.signal.aborted]).toEqual(['running', true]);
  });
});

describe.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', async () => JSON.parse('{')],
])('a plugin that %s', (_, fail) => {
  const probed = pod({ containers: [container('app', { readinessProbe: probe('ready') })] });

  it.each([
    ...['validate', 'readiness', 'backoff', 'tuneProbe', 'probePorts', 'observe'].map((part) => [
      part,
      { [part]: fail },
    ]),
    ['a status sink', { statusSinks: [{ publish: fail }] }],
    ['an event sink', { eventSinks: [{ publish: fail }] }],
    ['a listener', { start: (host) => void host.pods.follow({ changed: fail }) }],
  ])('in %s is logged, and the pod runs', async (_, parts) => {
    const node = await startNode(probed, { plugins: [{ name: 'bad', ...parts }] });
    await node.wait(1);
    expect(node.isReady()).toBe(true);
    expect(node.logs[0].error).toMatch(/JSON/);
  });

  it('in admission rejects that pod alone', async () => {
    const admit = (soFar, { pod }) => (pod.metadata.name === 'web' ? fail() : soFar);
    const other = pod({}, { name: 'other' });
    const node = await startNode([pod(), other], { plugins: [{ name: 'bad', admit }] });
    expect(node.status()).toMatchObject({ phase: 'Failed', reason: 'UnexpectedAdmissionError' });
    expect(node.isReady(other.metadata.uid)).toBe(true);
  });
});

describe('a plugin', () => {
  const { uid } = pod().metadata;

  it('sees the verdict of those before it', async () => {
    const plugins = [
      { name: 'a', readiness: () => ({ ready: false, reason: 'A' }) },
      { name: 'b', readiness: (soFar) => ({ ...soFar, message: `after ${soFar.reason}` }) },
    ];
    const node = await startNode(pod(), { plugins });
    expect(node.condition('Ready')).toMatchObject({ status: 'False', reason: 'A', message: 'after A' });
    expect(node.condition('ContainersReady').status).toBe('True');
  });

  it('has its complaints raised once for each version of the annotations', async () => {
    const validate = ({ metadata }) => [
      { path: ['metadata', 'annotations', 'x/y'], message: metadata.annotations['x/y'] },
    ];
    const node = await startNode(pod({}, { annotations: { 'x/y': 'one' } }), { plugins: [{ name: 'p', validate }] });
    await node.edit(({ metadata }) => (metadata.labels = { a: 'b' }));
    await node.edit(({ metadata }) => (metadata.annotations['x/y'] = 'two'));
    expect(node.said('InvalidPodPolicy')).toEqual(['one', 'two'].map((text) => `metadata.annotations["x/y"]: ${text}`));
    expect(node.isReady()).toBe(true);
  });

  it('that withdraws readiness is heard by the sinks before the first signal', async () => {
    const readiness = (soFar, { terminating }) => (terminating ? { ready: false, withdrawn: true } : soFar);
    const publish = ({ stage }) =>
      stage === 'active' ? undefined : new Promise((done) => node.clock.after(500, done));
    const node = await startNode(pod(), {
      plugins: [{ name: 'p', readiness, statusSinks: [{ publish }] }],
      programs: { app: lingers(5) },
    });
    await node.delete();
    expect(node.container('app').ready).toBe(false);
    await node.wait(10);
    expect(node.story(/term/)).toEqual(['0.5 term app']);
  });

  it('can have containers restarted, but not during termination', async () => {
    const node = await startNode(pod({ restartPolicy: 'OnFailure' }), { programs: { app: lingers(1) } });
    const restart = () => node.host.restartContainers(uid, { containers: ['app'], message: 'stale' });
    restart();
    await node.wait(1);
    expect(node.container('app')).toMatchObject({ restartCount: 1, lastState: { terminated: { message: 'stale' } } });
    await node.delete();
    restart();
    await node.wait(1);
    expect(node.said('Killing')).toEqual(['Stopping container app: stale', 'Stopping container app']);
  });

  it('can have the pod probed', async () => {
    const node = await startNode(pod(), { failing: ['pod'] });
    const timing = { initialDelayMs: 0, periodMs: 1000, timeoutMs: 1000, successThreshold: 1, failureThreshold: 2 };
    const results = [];
    const probes = { liveness: { action: probe('pod'), ...timing } };
    node.host.scheduleProbes(uid, { probes, ageMs: 0, onChange: ({ result }) => results.push(result) });
    await node.wait(5);
    expect(results).toEqual([Result.Success, Result.Failure]);
    expect(node.said('Unhealthy')[0]).toBe('Pod liveness probe failed: sick');
  });

  it('can tune a probe, down to the floor', async () => {
    const plugins = [{ name: 'p', tuneProbe: (soFar) => ({ ...soFar, periodMs: 1 }) }];
    const containers = [container('app', { livenessProbe: probe('live') })];
    const node = await startNode(pod({ containers }), { plugins, agent: { minProbePeriodMs: 500 } });
    await node.wait(1);
    expect(node.probedAt('liveness')).toEqual([0.5, 1]);
  });

  it('keeps its state across a restart of the agent, and loses it with the pod', async () => {
    const node = await startNode(pod());
    await node.host.state.set(uid, { seen: 1 });
    await node.restart();
    expect(node.host.state.get(uid)).toEqual({ seen: 1 });
    await node.remove();
    expect(node.host.state.get(uid)).toBeUndefined();
  });
});
