import { createAgent } from '@podwright/agent';
import { silentLog, sleep } from '@podwright/contracts';
import { createManualClock, memoryRuntime, memorySetup, seconds } from '@podwright/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createStack } from '../stack';
import { longRunning, planOf, scratchFolder, service } from '../stack.test-kit';
import { clusterDnsOf } from './pod-files';
import { endpointsOf } from './service';

async function start(documents, runtimeOptions = {}, adapt = undefined) {
  const clock = createManualClock();
  const backend = memoryRuntime({ clock, ...runtimeOptions });
  adapt?.(backend.runtime, clock);
  const warnings = [];
  const { plugins, workloads } = createStack(await planOf(documents), {
    directory: scratchFolder(),
    helperImage: 'helper:1',
  });
  const log = { ...silentLog, warn: (message) => warnings.push(message) };
  const agent = createAgent({
    clock,
    log,
    plugins: [backend, memorySetup(), ...plugins],
  });
  onTestFinished(() => agent.stop());
  await agent.start();
  await clock.advance(seconds(3));
  return { warnings, state: workloads.list()[0].state, names: agent.pods.list().map(({ pod }) => pod.metadata.name) };
}

const web = longRunning('Deployment', 'web');

describe('the helper', () => {
  it('is not started for manifests with no Service', async () => {
    expect(await start([web])).toEqual({ warnings: [], state: 'ready', names: ['web'] });
  });

  it.each([
    [300, 300],
    [1500, 1000],
  ])('has its sandbox first: if that takes %i ms, the pods wait for %i', async (takesMs, waitMs) => {
    const askedAt = {};
    const slowSandboxes = (runtime, clock) => {
      const { createSandbox } = runtime;
      runtime.createSandbox = async (config, signal) => {
        askedAt[config.pod.name] = clock.monotonic();
        await sleep(clock, takesMs, signal);
        return createSandbox(config, signal);
      };
    };
    const images = [{ id: 'helper', names: ['helper:1'] }];
    await start([web, service('web')], { images }, slowSandboxes);
    expect(askedAt.web - askedAt['podwright-helper']).toBeCloseTo(waitMs, -2);
  });

  it.each([
    [
      'cannot be pulled',
      { pull: (image) => (image === 'helper:1' ? Promise.reject(new Error('no such image')) : undefined) },
      'no such image',
    ],
    [
      'cannot run',
      { program: ({ image }) => (image === 'helper:1' ? { startError: 'no node here' } : undefined) },
      'no node here',
    ],
  ])('is given up with one warning if it %s, and the pods start', async (_, runtime, why) => {
    expect(await start([web, service('web')], runtime)).toEqual({
      warnings: [expect.stringMatching(`${why}.*PODWRIGHT_HELPER_IMAGE`)],
      state: 'ready',
      names: ['web'],
    });
  });
});

it('lists Ready pods as endpoints, and with publishNotReadyAddresses all that run', async () => {
  const { services } = await planOf([
    service('web'),
    service('all', { selector: { app: 'web' }, publishNotReadyAddresses: true }),
  ]);
  const view = (podIP, ready, { metadata = {}, phase = 'Running', ...rest } = {}) => ({
    stage: 'active',
    pod: {
      metadata: { namespace: 'default', labels: { app: 'web' }, ...metadata },
      status: { phase, podIP, conditions: [{ type: 'Ready', status: ready }] },
    },
    ...rest,
  });
  const views = [
    view('ready', 'True'),
    view('unready', 'False'),
    view('stopping', 'True', { stage: 'terminating' }),
    view('ended', 'False', { phase: 'Failed' }),
    view('elsewhere', 'True', { metadata: { namespace: 'shop' } }),
    view('127.0.0.1', 'True', { sandbox: { hostNetwork: true } }),
  ];
  expect(services.map((each) => endpointsOf(each, views, 'gateway').map(({ ip }) => ip))).toEqual([
    ['ready', 'gateway'],
    ['ready', 'unready', 'stopping', 'gateway'],
  ]);
});

it("merges a pod's dnsConfig with the cluster's DNS", () => {
  const dnsConfig = { nameservers: ['192.0.2.53'], searches: ['own.test'], options: [{ name: 'ndots', value: '2' }] };
  expect(
    clusterDnsOf({ metadata: { namespace: 'shop' }, spec: { dnsConfig } }, { ip: '10.0.0.2', searches: ['corp.test'] }),
  ).toEqual({
    servers: ['10.0.0.2', '192.0.2.53'],
    searches: ['shop.svc.cluster.local', 'svc.cluster.local', 'cluster.local', 'corp.test', 'own.test'],
    options: ['ndots:2'],
  });
});
